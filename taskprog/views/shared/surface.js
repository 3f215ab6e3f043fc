// What the chart and the stage share: a sharp canvas that follows its width and the theme.
// canvas.py puts this file in front of chart.js or stage.js, since a widget loads a single module.

const FONT = "11px system-ui, sans-serif";
const FRESH = 70; // Milliseconds for which a scene may wait its turn. After that it is dropped for a newer one.

/** The float32 values that Python sent as bytes. */
function floats(view) {
  return new Float32Array(view.buffer.slice(view.byteOffset, view.byteOffset + view.byteLength));
}

/** About `count` round numbers from `low` to `high`. */
function ticks(low, high, count) {
  const rough = (high - low) / Math.max(count, 1);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= 0.9 * rough);
  const values = [];
  for (let i = Math.ceil(low / step - 1e-6); i * step <= high + 1e-6 * step; i++) {
    values.push(Number((i * step).toPrecision(6)));
  }
  return values;
}

function append(parent, tag, className, text = "") {
  return parent.appendChild(Object.assign(document.createElement(tag), { className, textContent: text }));
}

function write(context, text, x, y, colour, align = "center") {
  Object.assign(context, { fillStyle: colour, textAlign: align, textBaseline: "middle" });
  context.fillText(text, x, y);
}

/** Strokes a line through [x, y] points, broken wherever a point is NaN. */
function stroke(context, points, colour, width = 1, dashed = false) {
  Object.assign(context, { strokeStyle: colour, lineWidth: width, lineCap: "round", lineJoin: "round" });
  context.setLineDash(dashed ? [2, 2 * width + 2] : []);
  context.beginPath();
  let joined = false;
  for (const [x, y] of points) {
    const seen = Number.isFinite(x + y);
    if (seen) context[joined ? "lineTo" : "moveTo"](x, y);
    joined = seen;
  }
  context.stroke();
}

function discs(context, points, colour, radius) {
  context.fillStyle = colour;
  context.beginPath();
  for (const [x, y] of points) {
    context.moveTo(x, y);
    context.arc(x, y, radius, 0, 2 * Math.PI);
  }
  context.fill();
}

/** A titled canvas with a legend. Calls `paint(context, scene, width, height, theme)` at most once a refresh. */
function surface(model, el, paint) {
  el.classList.add("tp-surface");
  const heading = append(el, "div", "tp-heading");
  append(heading, "span", "tp-title", model.get("title"));
  const legend = append(heading, "span", "tp-legend");
  const canvas = append(el, "canvas", "");
  canvas.setAttribute("role", "img");
  canvas.setAttribute("aria-label", model.get("title"));
  el.style.setProperty("--height", `${model.get("height")}px`);
  let waiting = []; // The network delivers scenes in bunches. The last few get a refresh each, to keep motion smooth.
  let pending = 0;
  let painted = 0;
  let listed = "";

  function list(scene, theme) {
    const labelled = scene.marks.filter((mark) => mark.label);
    const entries = [...new Map(labelled.map((mark) => [mark.label, mark.colour ?? theme.ink]))];
    if (listed === JSON.stringify(entries)) return;
    listed = JSON.stringify(entries);
    legend.replaceChildren();
    for (const [label, colour] of entries) append(legend, "span", "tp-key", label).style.setProperty("--key", colour);
  }

  function draw() {
    pending = 0;
    waiting = waiting.filter(({ came }) => performance.now() - came < FRESH);
    const scene = waiting.shift()?.scene ?? model.get("scene");
    if (waiting.length) redraw();
    const { clientWidth: width, clientHeight: height } = canvas;
    if (!width) return;
    const style = getComputedStyle(canvas);
    const theme = Object.fromEntries(
      ["ink", "faint", "line"].map((name) => [name, style.getPropertyValue(`--tp-${name}`)]),
    );
    const size = { width: Math.round(width * devicePixelRatio), height: Math.round(height * devicePixelRatio) };
    if (canvas.width !== size.width || canvas.height !== size.height) Object.assign(canvas, size);
    const context = canvas.getContext("2d");
    context.reset();
    context.scale(devicePixelRatio, devicePixelRatio);
    context.font = FONT;
    list(scene, theme);
    paint(context, scene, width, height, theme);
    canvas.dataset.painted = ++painted;
  }

  const redraw = () => (pending ||= requestAnimationFrame(draw));
  const resized = new ResizeObserver(redraw);
  const themed = new MutationObserver(redraw);
  resized.observe(canvas);
  themed.observe(document.body, { attributeFilter: ["data-jp-theme-name"] });
  model.on("change:scene", () => {
    waiting = [...waiting.slice(-2), { scene: model.get("scene"), came: performance.now() }];
    redraw();
  });
  const dispose = () => [resized, themed].forEach((observer) => observer.disconnect());
  return { canvas, redraw, dispose };
}
