/** Choices that depend on the seed alone. */
export class Random {
  #state: number;

  constructor(seed: number) {
    this.#state = scramble(seed);
  }

  /** From `least` to `most`, both included. */
  integer(least: number, most: number) {
    return least + Math.floor(this.#fraction() * (most - least + 1));
  }

  chance(probability: number) {
    return this.#fraction() < probability;
  }

  pick<T>(choices: readonly T[]): T {
    return choices[this.integer(0, choices.length - 1)]!;
  }

  /** Calls one of `makers`. */
  either<T>(...makers: (() => T)[]): T {
    return this.pick(makers)();
  }

  maybe<T>(probability: number, make: () => T): T | undefined {
    return this.chance(probability) ? make() : undefined;
  }

  list<T>(least: number, most: number, make: () => T): T[] {
    return Array.from({ length: this.integer(least, most) }, make);
  }

  #fraction() {
    this.#state = (this.#state + 0x9e3779b9) | 0;
    return scramble(this.#state) / 2 ** 32;
  }
}

/** MurmurHash3's finalizer, so that neighbouring seeds have nothing in common. */
function scramble(bits: number) {
  bits = Math.imul(bits ^ (bits >>> 16), 0x85ebca6b);
  bits = Math.imul(bits ^ (bits >>> 13), 0xc2b2ae35);
  return (bits ^ (bits >>> 16)) >>> 0;
}
