// The second half of a double click would send a form again, or press whatever the next page has in that place.
document.addEventListener("click", (event) => {
  if (event.detail > 1 && event.target.closest("button")) event.preventDefault();
});

// A menu closes on Escape and on a click elsewhere, and opens in full view.
const openMenus = () => document.querySelectorAll(".menu[open]");

document.addEventListener("keydown", (event) => {
  if (event.key !== "Escape") return;
  for (const menu of openMenus()) {
    menu.open = false;
    menu.querySelector("summary").focus();
  }
});

document.addEventListener("click", (event) => {
  for (const menu of openMenus()) {
    if (!menu.contains(event.target)) menu.open = false;
  }
});

// This event does not bubble, so it is caught on its way down.
document.addEventListener("toggle", (event) => {
  if (event.target.matches(".menu[open]")) event.target.querySelector("div").scrollIntoView({ block: "nearest" });
}, true);

// A second tap on a slow connection would throw away the one answer that shows a new secret.
const sentForms = new Set();
document.addEventListener("submit", (event) => {
  if (sentForms.has(event.target)) event.preventDefault();
  else if (event.target.elements.submission_id) sentForms.add(event.target);
});
window.addEventListener("pageshow", () => sentForms.clear());
