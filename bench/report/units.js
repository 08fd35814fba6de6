export const whole = (value) => Math.round(value).toLocaleString('en-US');
export const times = (ratio) => `${ratio.toFixed(2)}x`;
export const millis = (ms) => `${ms < 50 ? ms.toFixed(1) : whole(ms)} ms`;
export const seconds = (ms) => `${(ms / 1000).toFixed(1)} s`;
export const mebibytes = (value) => `${whole(value)} MiB`;
