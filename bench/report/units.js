// Each gives undefined for a figure that was not measured, so that no such figure can be printed.
const unit = (format) => (value) => (Number.isFinite(value) ? format(value) : undefined);

export const whole = unit((value) => Math.round(value).toLocaleString('en-US'));
export const times = unit((ratio) => `${ratio.toFixed(ratio < 10 ? 2 : 1)}x`);
export const millis = unit((ms) => `${ms < 50 ? ms.toFixed(1) : whole(ms)} ms`);
export const seconds = unit((ms) => `${(ms / 1000).toFixed(1)} s`);
export const mebibytes = unit((value) => `${whole(value)} MiB`);
export const percent = unit((share) => `${whole(share * 100)}%`);

/** A template tag. The text is undefined unless every figure in it was measured. */
export const measured = (strings, ...values) =>
  values.includes(undefined) ? undefined : String.raw({ raw: strings }, ...values);
