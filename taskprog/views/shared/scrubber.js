// A play button, a slider and a clock. Playback follows the browser's clock, so a slow kernel skips pictures.

const PERIOD = 30; // Milliseconds between two reports of the time, at the least.

function render({ model, el }) {
  const add = (tag, properties) => el.appendChild(Object.assign(document.createElement(tag), properties));
  const button = add("button", { className: "jupyter-button" });
  const slider = add("input", { type: "range", min: 0, step: 1 / 30, ariaLabel: "Time" });
  const clock = add("span", { className: "tp-hint tp-clock" });
  let playing = 0; // The next animation frame, while there is one.
  let ticked = 0;

  function show() {
    const [time, duration] = [model.get("time"), model.get("duration")];
    Object.assign(slider, { max: duration, value: time });
    Object.assign(button, { textContent: playing ? "❚❚" : "▶", ariaLabel: playing ? "Pause" : "Play" });
    clock.textContent = `${time.toFixed(1)} of ${duration.toFixed(1)} s`;
  }

  function move(time) {
    model.set("time", Math.min(time, model.get("duration")));
    model.save_changes(); // While the kernel works on one time, only the newest of the next is kept.
  }

  function tick(now) {
    if (now - ticked >= PERIOD) {
      move(model.get("time") + (now - ticked) / 1000);
      ticked = now;
    }
    playing = model.get("time") < model.get("duration") ? requestAnimationFrame(tick) : 0;
    if (!playing) show();
  }

  button.onclick = () => {
    cancelAnimationFrame(playing);
    if (!playing && model.get("time") >= model.get("duration")) move(0);
    ticked = performance.now();
    playing = playing ? 0 : requestAnimationFrame(tick);
    show();
  };
  // What is typed belongs to the place that the cursor is at, so typing pauses.
  function pause(event) {
    if (playing && event.target.matches("input[type=text]") && el.closest(".tp-view")?.contains(event.target)) button.onclick();
  }
  window.addEventListener("focusin", pause);
  slider.oninput = () => move(slider.valueAsNumber);
  el.classList.add("tp-scrubber");
  model.on("change:time", show);
  model.on("change:duration", show);
  show();
  return () => (cancelAnimationFrame(playing), window.removeEventListener("focusin", pause));
}

export default { render };
