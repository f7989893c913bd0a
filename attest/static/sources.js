// While a sync waits or runs, its page fetches itself, and shows the outcome in place.
const REFRESH_MILLISECONDS = 2000;

async function refresh() {
  const response = await fetch(location);
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  const shown = document.getElementById("source");
  const fetched = page.getElementById("source");

  if (fetched && fetched.textContent !== shown.textContent) {
    shown.replaceChildren(...fetched.childNodes);
  }
  if (!fetched?.hasAttribute("data-busy")) {
    clearInterval(timer);
  }
}

const timer = setInterval(refresh, REFRESH_MILLISECONDS);
