// Whether a Fleet's current template has shown that it works, and if not, what that waits for.
import { describeMatches } from '../../agones/games.js';
import { isMatch } from '../../agones/servers/game-servers.js';
import { counted } from '../../output/text.js';
import { currentSetOf, isReady } from '../evidence/fleet-servers.js';
import { availabilityOf, canTakePlayers, type FleetFacts } from './availability.js';

export interface RolloutProgress {
  state: 'ready' | 'parked' | 'waiting';
  /** Follows "is ready:", "is parked:" or "waiting for". */
  text: string;
  /** Ready servers of the current template, and how many idle servers the Fleet wants. */
  ready: number;
  wanted: number;
  /** Matches on earlier templates. */
  oldMatches: number;
}

export function progressOf(facts: FleetFacts, now: number): RolloutProgress {
  const { fleet, sets, servers, autoscalers } = facts;
  // A Fleet has no observedGeneration, so only a set with the same template shows that Agones has seen a change.
  const current = currentSetOf(fleet, sets);
  const own = servers.filter(({ set }) => current && set === current.name);
  const [matches, ownMatches] = [servers.filter(isMatch).length, own.filter(isMatch).length];
  const ready = own.filter((server) => isReady(server) && canTakePlayers(server, facts)).length;
  const [wanted, oldMatches] = [Math.max(0, fleet.replicas - matches), matches - ownMatches];
  const result = (state: RolloutProgress['state'], text: string): RolloutProgress => ({
    state,
    text,
    ready,
    wanted,
    oldMatches,
  });

  const availability = availabilityOf(facts, now);
  if (availability.state === 'parked')
    return result('parked', `it wants no servers, and ${availability.why}`);
  if (wanted > 0 && ready >= wanted)
    return result('ready', `its current template has ${counted(ready, 'Ready server')}`);
  if (wanted === 0 && ownMatches > 0)
    return own.some((server) => isMatch(server) && !facts.unreachable.has(server.name))
      ? result(
          'ready',
          `it wants no idle server, and its current template runs ${describeMatches(ownMatches)}`,
        )
      : result('waiting', 'a match that players can reach');

  if (fleet.replicas === 0) {
    const [autoscaler] = autoscalers;
    return result(
      'waiting',
      autoscaler ? `FleetAutoscaler ${autoscaler.name} to scale it` : 'its idle servers to go',
    );
  }
  if (wanted === 0)
    return result(
      'waiting',
      `room to run the current template: its count of ${fleet.replicas} is filled by ${describeMatches(oldMatches)} on older builds`,
    );
  if (!current)
    return result('waiting', "Agones's controller to make a GameServerSet for the current template");
  return result('waiting', `servers of the current template: ${ready} of ${wanted} Ready`);
}
