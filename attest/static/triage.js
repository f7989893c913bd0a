// One key for each verdict. The keys work only while the focus is in the card, and never while typing.
const card = document.querySelector("[data-keys]");

card.addEventListener("keydown", (event) => {
  const isTyping = event.target.matches("input");
  const hasModifier = event.ctrlKey || event.metaKey || event.altKey;
  if (isTyping || hasModifier) return;

  // A key that is held down must not judge the next document too.
  if (event.repeat && event.key !== "Tab") {
    event.preventDefault();
    return;
  }

  const key = CSS.escape(event.key.toLowerCase());
  card.querySelector(`[aria-keyshortcuts="${key}" i]`)?.click();
});
