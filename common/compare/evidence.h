#pragma once

#include <absl/container/inlined_vector.h>

#include <array>
#include <string>

#include "common/protocol/key_step.h"
#include "common/source/role.h"

namespace reckon {

// What Confirm has seen of one suspect, and what follows from it. docs/confirm.md gives the rules.
//
// The sides are read in turn: target, source, target, source. Each of these reads is, in the order
// of commits, no earlier than the one before it. The time between two such reads of one side is a
// span, and it holds one read of the other side. If the row is in step, that read shows something
// that the side had during its span. Samples are further reads, in no particular order.
class Evidence {
 public:
  // How the latest spans came about.
  struct Round {
    // By Role: the side may be waiting for writes of the other.
    std::array<bool, 2> follows{};
    // By Role: nothing at all was committed on the side during its span.
    std::array<bool, 2> unwritten{};
    // The waits were for a position, a heartbeat or a command, and not merely for some time.
    bool is_exact = false;
    // The row was sampled all along.
    bool was_sampled = false;
  };

  enum class Standing {
    kOpen,
    kAgrees,
    kDiffers,
    // With no version to prove it, it has looked different in several rounds.
    kKeepsDiffering,
  };

  // Without versions, a row may have changed and changed back unseen. To pass for drift it would
  // have to do so in this many rounds, at just the moments of the reads.
  static constexpr int kRoundsWithoutVersions = 3;

  Evidence(const Suspect& suspect, bool has_key);

  // A read in turn. It ends one span of the side, and begins the next.
  void NoteRead(Role role, const CurrentRow& row);
  void NoteSample(Role role, const CurrentRow& row);

  // Whether each side that `follows` has changed since its snapshot, to something that the other
  // side has held. Equal reads alone may be a coincidence: a row that flips on the source now and
  // then equals a target that receives nothing.
  bool HasArrived(const std::array<bool, 2>& follows) const;

  // Call it once after each round, which ends with a read of the source.
  Standing Judge(const Round& round);

  // Whether the last reads in turn are equal.
  bool IsEqual() const {
    return ContentOf(sides_[kSource].last) == ContentOf(sides_[kTarget].last);
  }
  // Whether no change was seen in the side's latest span. Otherwise its last read may hold a write
  // that no wait has covered, and that is still on its way.
  bool StoodStill(Role role) const { return sides_[role].span_changes == 0; }
  // Whether no snapshot or read has shown a difference, which can only be where the caller named
  // the row.
  bool NeverDiffered() const;

  // Clears the suspect without evidence, for rows that --ignore-newer leaves out.
  void Waive() { is_waived_ = true; }
  bool is_waived() const { return is_waived_; }

  // Whether the side's snapshot held the row, and no read has found it.
  bool HasVanished(Role role) const { return sides_[role].scanned && !sides_[role].found; }

  // Drops all that was read, but not what the snapshots held.
  void Forget();

  const std::string& key() const { return key_; }
  WantedRow Wanted(Role role, bool insist) const;
  // Without its values.
  const CurrentRow& last_read(Role role) const { return sides_[role].last; }

 private:
  // The number of copies, and in a table with a key their fingerprint.
  using Content = std::pair<uint64_t, Fingerprint>;

  struct Seen {
    std::string stored_key;
    // Each state in which the row was seen. The first is the snapshot's, or else the first read's.
    absl::InlinedVector<Content, 1> states;
    CurrentRow last;
    // In the read before that.
    Content earlier;
    // Of the latest read or sample.
    uint64_t version = 0;
    // How many states were added since the last read, and in the span before it.
    uint32_t changes = 0;
    uint32_t span_changes = 0;
    uint8_t reads = 0;
    bool scanned = false;
    bool found = false;
    // Neither end of the latest span was unsteady.
    bool steady = false;
    // One of its states other than the first is also among the other side's.
    bool has_arrived = false;
  };

  Content ContentOf(const CurrentRow& row) const {
    return {row.copies, has_key_ ? row.fingerprint : Fingerprint()};
  }
  // Whether the side certainly had no write to the row during its span.
  bool Kept(Role role, const Round& round) const;
  bool WasSeenInSpan(Role role, const Content& content) const;
  // What the other side showed within this side's span.
  Content ReadWithin(Role role) const {
    return role == kSource ? ContentOf(sides_[kTarget].last) : sides_[kSource].earlier;
  }
  bool IsProvenBy(Role role, const Round& round) const;
  Standing JudgeRest(const Round& round);
  Standing JudgeWithoutVersions(const Round& round);

  std::string key_;
  std::array<Seen, 2> sides_;
  bool has_key_;
  bool from_snapshots_;
  bool is_waived_ = false;
  // Rounds in a row through which both sides stood still and were equal.
  uint8_t equal_rounds_ = 0;
  // While a follower has stood still: the rounds in which its leader was read as something else,
  // and those among them in which no sample of the leader matched it either.
  uint8_t unequal_rounds_ = 0;
  uint8_t unmatched_rounds_ = 0;
  // The reads and samples of either side in that time.
  uint8_t looks_ = 0;
};

}  // namespace reckon
