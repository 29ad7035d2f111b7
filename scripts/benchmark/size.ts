// How much work the benchmark does.
export const isTiny = process.argv.includes("--tiny");

export const scaled = (full: number) => (isTiny ? Math.ceil(full / 50) : full);

export const PHASE_MS = scaled(3000);
