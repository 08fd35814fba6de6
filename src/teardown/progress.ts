// Shows progress: a live display on a terminal, a line for each change in a pipe, and only notes with JSON output.
import logUpdate from 'log-update';
import { fleetKey } from '../agones/fleets.js';
import type { GameServer } from '../agones/servers/game-servers.js';
import { describeMatches } from '../agones/games.js';
import { counted, printable } from '../output/text.js';

const REDRAW_MS = 250;
const MAX_FLEETS = 10;

export class Progress {
  private current = '';
  private byFleet = new Map<string, number>();
  private readonly start = performance.now();
  private readonly timer?: NodeJS.Timeout;

  constructor(private readonly style: 'live' | 'lines' | 'none') {
    if (style === 'live') this.timer = setInterval(() => this.draw(), REDRAW_MS);
  }

  step(text: string): void {
    if (this.style === 'live' && this.current) this.printPermanently(`done: ${this.current}`);
    this.current = printable(text);
    this.byFleet = new Map();
  }

  changed(text: string): void {
    if (this.style === 'lines') console.log(printable(text));
  }

  matches(matches: GameServer[]): void {
    const byFleet = new Map<string, number>();
    for (const { namespace, fleet } of matches) {
      const key = fleet ? fleetKey(namespace, fleet) : `${namespace} (no Fleet)`;
      byFleet.set(key, (byFleet.get(key) ?? 0) + 1);
    }
    const [before, now] = [total(this.byFleet), total(byFleet)];
    this.byFleet = byFleet;
    if (this.style === 'lines' && now > 0 && now !== before)
      console.log(`waiting for ${describeMatches(now)}`);
  }

  note(text: string): void {
    if (this.style === 'live') this.printPermanently(printable(text));
    else console.error(printable(text));
  }

  finish(): void {
    clearInterval(this.timer);
    if (this.style !== 'live') return;
    logUpdate.clear();
    logUpdate.done();
  }

  private printPermanently(line: string): void {
    logUpdate(line);
    logUpdate.done();
  }

  private draw(): void {
    const seconds = Math.floor((performance.now() - this.start) / 1000);
    const fleets = [...this.byFleet].sort(([, a], [, b]) => b - a);
    logUpdate(
      [
        `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, '0')}  ${this.current}`,
        ...fleets
          .slice(0, MAX_FLEETS)
          .map(([fleet, count]) => `      ${printable(fleet)}: ${describeMatches(count)} left`),
        ...(fleets.length > MAX_FLEETS
          ? [`      and ${counted(fleets.length - MAX_FLEETS, 'more Fleet')}`]
          : []),
      ].join('\n'),
    );
  }
}

const total = (counts: Map<string, number>): number =>
  [...counts.values()].reduce((sum, count) => sum + count, 0);
