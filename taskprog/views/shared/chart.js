// A chart with labelled axes, a cursor, and handles that can be dragged along x. Uses surface.js.

const GRIP = 7; // How near a handle the pointer must be to take it, in pixels.

function drawAxes(context, scene, frame, theme, counting) {
  const { left, right, top, bottom, toX, toY } = frame;
  for (const x of ticks(...scene.x, (right - left) / (counting ? 30 : 70))) {
    if (counting && x % 1) continue;
    stroke(
      context,
      [
        [toX(x), top],
        [toX(x), bottom + 3],
      ],
      theme.line,
    );
    write(context, x, toX(x), bottom + 11, theme.faint);
  }
  scene.rows.forEach((name, row) => write(context, name, left - 6, toY(row), theme.faint, "right"));
  for (const y of scene.y_label ? ticks(...scene.y, (bottom - top) / 32) : []) {
    stroke(
      context,
      [
        [left - 3, toY(y)],
        [right, toY(y)],
      ],
      theme.line,
    );
    write(context, y, left - 6, toY(y), theme.faint, "right");
  }
  stroke(
    context,
    [
      [left, bottom],
      [right, bottom],
    ],
    theme.faint,
  );
  write(context, scene.x_label, (left + right) / 2, bottom + 25, theme.faint);
  context.save();
  context.translate(7, (top + bottom) / 2);
  context.rotate(-Math.PI / 2);
  write(context, scene.y_label, 0, 0, theme.faint);
  context.restore();
}

function drawMark(context, mark, frame, theme) {
  const ys = floats(mark.y);
  const points = Array.from(floats(mark.x), (x, i) => [frame.toX(x), frame.toY(ys[i])]);
  const colour = mark.colour ?? theme.ink;
  context.save();
  context.globalAlpha = mark.opacity;
  context.fillStyle = colour;
  if (mark.kind === "line") stroke(context, points, colour, mark.size, mark.dashed);
  if (mark.kind === "dots") discs(context, points, colour, mark.size);
  if (mark.kind === "area") {
    context.beginPath();
    points.forEach((point) => context.lineTo(...point));
    context.fill();
  }
  if (mark.kind === "box") {
    const [[x0, y0], [x1, y1]] = points;
    context.fillRect(x0, y0, x1 - x0, y1 - y0);
    context.globalAlpha = 1;
    const start = Math.max(x0, frame.left) + 4;
    const fits = (text) => start + context.measureText(text).width <= x1;
    const letters = [...mark.text];
    const shorter = letters.map((_, cut) => `${letters.slice(0, letters.length - cut - 1).join("").trim()}…`);
    const text = [mark.text, ...shorter.slice(0, -1)].find(fits) ?? letters[0] ?? "";
    write(context, text, start, Math.min(y0, y1) + Math.min(11, Math.abs(y1 - y0) / 2), theme.ink, "left");
  }
  context.restore();
}

function render({ model, el }) {
  let frame;
  let drag = null; // While the pointer is down: the handle that it holds (or -1), and its x.

  const { canvas, redraw, dispose } = surface(model, el, (context, scene, width, height, theme) => {
    const names = Math.max(0, ...scene.rows.map((name) => context.measureText(name).width));
    const [left, right, top, bottom] = [
      scene.y_label ? 50 : 12 + Math.min(names, width / 3),
      width - 12,
      6,
      height - 33,
    ];
    const [[x0, x1], [y0, y1]] = [scene.x, scene.y];
    frame = {
      left,
      right,
      top,
      bottom,
      toX: (x) => left + ((x - x0) / (x1 - x0)) * (right - left),
      toY: (y) => bottom - ((y - y0) / (y1 - y0)) * (bottom - top),
      fromX: (pixel) => x0 + Math.min(Math.max((pixel - left) / (right - left), 0), 1) * (x1 - x0),
    };
    drawAxes(context, scene, frame, theme, model.get("counting"));
    context.save();
    context.beginPath();
    context.rect(left - 2, top - 2, right - left + 4, bottom - top + 4);
    context.clip();
    scene.marks.forEach((mark) => drawMark(context, mark, frame, theme));
    context.restore();
    scene.handles.forEach((x, i) => {
      const pixel = frame.toX(drag?.handle === i ? drag.x : x);
      if (pixel < left - 1 || pixel > right + 1) return;
      stroke(
        context,
        [
          [pixel, top],
          [pixel, bottom],
        ],
        theme.faint,
      );
      stroke(
        context,
        [
          [pixel, bottom - 14],
          [pixel, bottom - 2],
        ],
        theme.faint,
        5,
      );
    });
    const cursor = frame.toX(model.get("cursor") ?? NaN);
    if (!(cursor >= left - 2 && cursor <= right + 9)) return;
    stroke(
      context,
      [
        [cursor, top],
        [cursor, bottom],
      ],
      theme.ink,
      1.5,
    );
    discs(context, [[cursor, top]], theme.ink, 3.5);
  });

  function handleAt(pixel) {
    const gaps = model.get("scene").handles.map((x) => Math.abs(frame.toX(x) - pixel));
    return gaps.indexOf(Math.min(...gaps.filter((gap) => gap <= GRIP)));
  }

  function move(event) {
    canvas.style.cursor = handleAt(event.offsetX) < 0 ? "pointer" : "ew-resize";
    if (!drag) return;
    drag.x = frame.fromX(event.offsetX);
    if (drag.handle < 0) model.send({ x: drag.x });
    redraw();
  }

  if (model.get("interactive")) {
    canvas.onpointermove = move;
    canvas.onpointerdown = (event) => {
      if (event.button !== 0) return;
      document.activeElement.blur(); // What was being typed belongs to the cursor's old place.
      canvas.setPointerCapture(event.pointerId);
      drag = { handle: handleAt(event.offsetX), from: event.offsetX };
      move(event);
    };
    canvas.onlostpointercapture = () => {
      const moved = drag.handle >= 0 && Math.abs(frame.toX(drag.x) - drag.from) > 1;
      model.send(moved ? { x: drag.x, handle: drag.handle } : { x: drag.x });
      drag = null;
    };
  }
  model.on("change:cursor", redraw);
  return dispose;
}

export default { render };
