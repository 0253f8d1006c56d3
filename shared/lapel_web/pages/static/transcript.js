// Plays a transcript from the turn whose button was pressed. Without it, each button is a link to
// that turn's audio.

const buttons = [...document.querySelectorAll(".transcript a.play")];
const sound = new Audio();
let playing;

function play(button) {
  playing?.removeAttribute("aria-current");
  playing = button;
  if (!button) return sound.pause();
  button.setAttribute("aria-current", "true");
  sound.src = button.href;
  sound.play().catch(() => {}); // it was stopped, or the error event follows
}

const playNext = () => playing && play(buttons[buttons.indexOf(playing) + 1]);
sound.addEventListener("ended", playNext);
sound.addEventListener("error", playNext);
for (const button of buttons) {
  button.addEventListener("click", (event) => {
    event.preventDefault();
    play(button === playing ? undefined : button);
  });
}
