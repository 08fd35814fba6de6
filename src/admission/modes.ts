// The only place where a mode turns a verdict into what the client gets.
import type { Rule, Verdict } from '../rules/rule.js';

export const MODES = ['enforce', 'warn', 'dry-run'] as const;
export type Mode = (typeof MODES)[number];

/** `--mode`, and each rule's own flag as commander names it. */
export type Modes = { mode: Mode } & Partial<Record<`${string}Mode`, Mode>>;

export const modeOf = (rule: Rule | undefined, modes: Modes): Mode =>
  (rule && modes[`${rule.name}Mode`]) ?? modes.mode;

/** The result keeps its `denial` if it is refused, or would be. */
export function applyMode(verdict: Verdict, mode: Mode, failClosed: boolean): Verdict & { allowed: boolean } {
  const { decision, warnings, denial } = verdict;
  const refuses = decision === 'deny' || (decision === 'unchecked' && failClosed);
  if (refuses && mode === 'enforce') return { ...verdict, allowed: false, warnings: [] };
  return {
    ...verdict,
    allowed: true,
    decision: decision === 'deny' ? 'would-deny' : decision,
    warnings: mode === 'dry-run' ? [] : warnings,
    denial: decision === 'deny' ? denial : undefined,
  };
}
