// Conveniences for every page. Each page can be read without them.

// Back restores what was typed into a form, but the page shows what its address asked for.
addEventListener("pageshow", (event) => {
  if (event.persisted) {
    document.querySelectorAll("form.filters").forEach((form) => form.reset());
  }
});

// A key follows the link, or moves to the field, that names it in `data-key`.
addEventListener("keydown", (event) => {
  const isTyping = event.target.closest("input, select, textarea");
  if (isTyping || event.ctrlKey || event.metaKey || event.altKey) {
    return;
  }
  const target = [...document.querySelectorAll("[data-key]")].find((each) => each.dataset.key === event.key);
  if (target) {
    event.preventDefault();
    target.focus();
    target.click();
  }
});
