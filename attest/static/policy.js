// Redraws the curves as the policy is typed. While it is invalid, the last good curves stay.
const TYPING_PAUSE_MS = 200;

const editor = document.getElementById("editor");
const curves = document.getElementById("curves");
const problem = document.getElementById("problem");

let timer;
let latestEdit = 0;

editor.addEventListener("input", (event) => {
  const field = event.target.name;
  if (field === "comment") return;

  // The preview is of another text.
  if (field === "policy") document.getElementById("preview")?.remove();

  latestEdit += 1;
  clearTimeout(timer);
  timer = setTimeout(redraw, TYPING_PAUSE_MS, latestEdit);
});

async function redraw(edit) {
  const response = await fetch(editor.dataset.curves, {
    method: "POST",
    body: new FormData(editor),
    redirect: "manual",
  });
  const text = await response.text();
  if (edit !== latestEdit) return;

  problem.hidden = response.ok;
  if (!response.ok) {
    problem.textContent = response.status === 400 ? text : "The curves could not be drawn. Try Preview.";
    return;
  }

  const hadFocus = curves.contains(document.activeElement);
  curves.innerHTML = text;
  if (hadFocus) curves.querySelector("select").focus();
}
