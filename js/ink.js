/** Strokes and shapes that the kernel has not drawn yet. */

/** @import { Pixel, Stroke } from "./protocol" */

/** A line that shows on any picture. @param {CanvasRenderingContext2D} context @param {Path2D} track @param {number} ratio */
function drawDashed(context, track, ratio) {
  context.lineWidth = 2 * ratio;
  context.strokeStyle = "#000";
  context.stroke(track);
  context.setLineDash([6 * ratio, 4 * ratio]);
  context.strokeStyle = "#fff";
  context.stroke(track);
}

/**
 * The Select tool's clicks: a plus for each that adds, and a minus for each that takes away.
 * @param {CanvasRenderingContext2D} context @param {{ points?: Pixel[], outside?: Pixel[] }} clicks
 * @param {{ x: number, y: number, scale: number, rowScale: number, ratio: number }} place
 */
export function drawClicks(context, { points = [], outside = [] }, { x, y, scale, rowScale, ratio }) {
  for (const [i, [row, col]] of [...points, ...outside].entries()) {
    const adds = i < points.length;
    context.save();
    context.setTransform(ratio, 0, 0, ratio, x + (col + 0.5) * scale, y + (row + 0.5) * rowScale);
    const disc = new Path2D("M-6 0a6 6 0 1012 0a6 6 0 10-12 0");
    [context.fillStyle, context.strokeStyle] = adds ? ["#fff", "#000"] : ["#000", "#fff"];
    context.fill(disc);
    context.stroke(disc);
    context.lineWidth = 1.5;
    context.stroke(new Path2D(adds ? "M-3 0h6M0 -3v6" : "M-3 0h6"));
    context.restore();
  }
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {Stroke} stroke
 * @param {{ x: number, y: number, scale: number, rowScale: number, ratio: number }} place Where the image lies on the canvas.
 */
export function drawInk(context, stroke, { x, y, scale, rowScale, ratio }, draft = false) {
  const track = new Path2D();
  const points = stroke.points.map(([row, col]) => [x + (col + 0.5) * scale, y + (row + 0.5) * rowScale]);
  if (stroke.outline === "ellipse") {
    const [[x0, y0], , [x1, y1]] = points;
    const [across, down] = [(Math.abs(x1 - x0) + scale) / 2, (Math.abs(y1 - y0) + rowScale) / 2];
    track.ellipse((x0 + x1) / 2, (y0 + y1) / 2, across, down, 0, 0, 2 * Math.PI);
  } else for (const [across, down] of points) track.lineTo(across, down);
  if (points.length === 1) track.lineTo(points[0][0] + 0.01, points[0][1]);
  context.save();
  context.strokeStyle = context.fillStyle = stroke.paint?.color ?? "#000";
  if (!["brush", "airbrush", "polygon"].includes(stroke.type) || (draft && !stroke.paint)) {
    drawDashed(context, track, ratio);
  } else {
    context.lineCap = context.lineJoin = "round";
    if (!stroke.paint) context.globalCompositeOperation = "destination-out";
    if (stroke.type === "polygon") {
      context.lineWidth = 2 * ratio;
      context.stroke(track);
      if (draft) context.strokeRect(points[0][0] - 3 * ratio, points[0][1] - 3 * ratio, 6 * ratio, 6 * ratio);
      context.globalAlpha = stroke.paint ? 0.5 : 1;
      context.fill(track);
    } else {
      context.lineWidth = Math.max((2 * (stroke.radius ?? 0) + 1) * (scale / (stroke.sizes?.[1] ?? 1)), ratio);
      context.globalAlpha = stroke.type === "airbrush" ? 0.35 : 1;
      context.stroke(track);
    }
  }
  context.restore();
}
