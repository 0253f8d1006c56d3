// Copies the minutes as it shows them. Without it, they are shown for the reader to copy.

const minutes = document.getElementById("minutes");

document.getElementById("copy-minutes").addEventListener("click", (event) => {
  event.preventDefault();
  minutes.togglePopover(true);
  getSelection().selectAllChildren(minutes.querySelector("pre"));
  // Browsers give `navigator.clipboard` only to HTTPS, and a hub may be on plain HTTP.
  if (document.execCommand("copy")) minutes.querySelector("[role=status]").textContent = "Copied.";
});

// Or a mail would get the page's colours and type too.
minutes.addEventListener("copy", (event) => {
  event.preventDefault();
  event.clipboardData.setData("text/plain", getSelection().toString());
});
