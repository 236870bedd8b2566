#include "common/compare/evidence.h"

#include <algorithm>

namespace reckon {
namespace {

// Five seconds of samples of a row that changes all the time.
constexpr size_t kMaxStates = 512;

// For a row that keeps returning to what its follower shows. A follower that is alive would have to
// hide every other value from all samples, for this many rounds.
constexpr int kRoundsOfFlipping = 16;

// A row that comes and goes, as a queue's does, passes for drift if each look finds it on the
// leader and not on the follower. A busy machine or a far server leaves time for few samples in a
// round, so for a row that is seen to change the looks are counted, and not the rounds alone.
constexpr int kLooksAtChangingRow = 48;

void Count(uint8_t& times) {
  if (times < UINT8_MAX) ++times;
}

}  // namespace

Evidence::Evidence(const Suspect& suspect, bool has_key)
    : key_(suspect.key), has_key_(has_key), from_snapshots_(suspect.from_snapshots) {
  for (const Role role : {kSource, kTarget}) {
    const Suspect::Sighting& sighting = role == kSource ? suspect.source : suspect.target;
    sides_[role].stored_key = sighting.stored_key;
    sides_[role].scanned = sighting.copies > 0;
    if (from_snapshots_) sides_[role].states = {ContentOf({sighting.copies, sighting.fingerprint})};
  }
}

void Evidence::NoteSample(Role role, const CurrentRow& row) {
  Seen& seen = sides_[role];
  Seen& other = sides_[Other(role)];
  const Content content = ContentOf(row);
  Count(looks_);
  seen.found = seen.found || row.copies > 0;
  const bool was_rewritten = seen.version != 0 && seen.version != row.version;
  seen.version = row.version;
  if (!seen.states.empty() && seen.states.back() == content && !was_rewritten) return;

  const auto match = std::find(other.states.rbegin(), other.states.rend(), content);
  if (match != other.states.rend()) {
    seen.has_arrived = seen.has_arrived || !seen.states.empty();
    other.has_arrived = other.has_arrived || std::next(match) != other.states.rend();
  }
  if (seen.states.size() == kMaxStates) seen.states.erase(seen.states.begin() + 1);
  seen.states.push_back(content);
  ++seen.changes;
}

void Evidence::NoteRead(Role role, const CurrentRow& row) {
  NoteSample(role, row);
  Seen& seen = sides_[role];
  Count(seen.reads);
  // The first read ends no span.
  seen.span_changes = seen.reads > 1 ? seen.changes : 0;
  seen.changes = 0;
  seen.steady = !seen.last.unsteady && !row.unsteady;
  seen.earlier = ContentOf(std::exchange(seen.last, row));
  seen.last.values = {};
}

bool Evidence::NeverDiffered() const {
  const auto& [source, target] = sides_;
  return !from_snapshots_ && !source.states.empty() && !target.states.empty() &&
         source.states.front() == target.states.front();
}

bool Evidence::HasArrived(const std::array<bool, 2>& follows) const {
  return (!follows[kSource] || sides_[kSource].has_arrived) &&
         (!follows[kTarget] || sides_[kTarget].has_arrived);
}

bool Evidence::Kept(Role role, const Round& round) const {
  return StoodStill(role) && (round.unwritten[role] || sides_[role].last.version != 0);
}

// Samples since the span ended count too, which errs on the safe side.
bool Evidence::WasSeenInSpan(Role role, const Content& content) const {
  const Seen& seen = sides_[role];
  const size_t count = size_t{seen.changes} + seen.span_changes + 1;
  return count >= kMaxStates || std::find(seen.states.end() - std::min(count, seen.states.size()),
                                          seen.states.end(), content) != seen.states.end();
}

bool Evidence::IsProvenBy(Role role, const Round& round) const {
  const Content own = ContentOf(sides_[role].last);
  const Content other = ReadWithin(role);
  // With no key, a copy may come and go while the others keep their versions. So versions prove
  // nothing against a read that has more copies.
  return Kept(role, round) && own != other && (round.unwritten[role] || own.first >= other.first);
}

Evidence::Standing Evidence::Judge(const Round& round) {
  if (is_waived_ || HasArrived(round.follows)) return Standing::kAgrees;
  if (sides_[kSource].reads < 2 || sides_[kTarget].reads < 2) return Standing::kOpen;
  if (IsEqual() && StoodStill(kSource) && StoodStill(kTarget)) return JudgeRest(round);
  equal_rounds_ = 0;
  const bool is_steady = sides_[kSource].steady && sides_[kTarget].steady;
  // After mere settling, a change of a leader may simply not have arrived yet.
  const auto proves = [&](Role role) {
    return IsProvenBy(role, round) &&
           (round.is_exact || !round.follows[role] || StoodStill(Other(role)));
  };
  if (is_steady && !IsEqual() && (proves(kSource) || proves(kTarget))) return Standing::kDiffers;
  return JudgeWithoutVersions(round);
}

Evidence::Standing Evidence::JudgeRest(const Round& round) {
  Count(equal_rounds_);
  const bool is_sure = round.was_sampled || Kept(kSource, round) || Kept(kTarget, round);
  const int needed = is_sure && unequal_rounds_ == 0 ? 1 : kRoundsWithoutVersions;
  return equal_rounds_ >= needed ? Standing::kAgrees : Standing::kOpen;
}

Evidence::Standing Evidence::JudgeWithoutVersions(const Round& round) {
  const auto waits_in_vain = [&](Role role) {
    return round.follows[role] && StoodStill(role) && (round.is_exact || StoodStill(Other(role)));
  };
  if (!waits_in_vain(kTarget) && !waits_in_vain(kSource)) {
    unequal_rounds_ = unmatched_rounds_ = looks_ = 0;
    return Standing::kOpen;
  }
  if (IsEqual() || !sides_[kSource].steady || !sides_[kTarget].steady) return Standing::kOpen;
  const Role follower = waits_in_vain(kTarget) ? kTarget : kSource;
  Count(unequal_rounds_);
  if (!WasSeenInSpan(Other(follower), ContentOf(sides_[follower].last))) Count(unmatched_rounds_);
  const bool is_well_seen =
      sides_[Other(follower)].states.size() == 1 || looks_ >= kLooksAtChangingRow;
  return (unmatched_rounds_ >= kRoundsWithoutVersions && is_well_seen) ||
                 unequal_rounds_ >= kRoundsOfFlipping
             ? Standing::kKeepsDiffering
             : Standing::kOpen;
}

void Evidence::Forget() {
  for (Seen& seen : sides_) {
    seen.states.resize(from_snapshots_ ? 1 : 0);
    seen = {.stored_key = std::move(seen.stored_key),
            .states = std::move(seen.states),
            .scanned = seen.scanned};
  }
  is_waived_ = false;
  equal_rounds_ = unequal_rounds_ = unmatched_rounds_ = looks_ = 0;
}

WantedRow Evidence::Wanted(Role role, bool insist) const {
  return {key_, sides_[role].stored_key, insist && sides_[role].scanned};
}

}  // namespace reckon
