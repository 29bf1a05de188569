/** A value that others can watch. */
export class Value<T> {
  private readonly watchers = new Set<(value: T) => void>();

  constructor(private current: T) {}

  get value(): T {
    return this.current;
  }

  set(value: T): void {
    if (value === this.current) return;
    this.current = value;
    for (const watcher of [...this.watchers]) {
      if (this.watchers.has(watcher)) watcher(this.current);
    }
  }

  /** Calls `watcher` now, and after each change until `signal` aborts. */
  watch(watcher: (value: T) => void, signal?: AbortSignal): void {
    this.watchers.add(watcher);
    signal?.addEventListener("abort", () => this.watchers.delete(watcher));
    watcher(this.current);
  }
}
