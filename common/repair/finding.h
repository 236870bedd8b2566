// A finding is a row that differs between the two sides, with what the repair has done about it.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <string>

#include "common/compare/stopped_replication.h"
#include "common/index/shelf.h"
#include "common/protocol/replica.h"
#include "common/source/role.h"

namespace reckon::repair {

// A repair has to sort its writes, so it holds all of them in memory, with the values of their
// keys. Their other values are on a shelf.
inline constexpr uint64_t kMaxWrites = 2'000'000;
inline constexpr uint64_t kMaxWriteBytes = uint64_t{2} << 30;

inline absl::Status CheckSize(uint64_t writes, uint64_t bytes) {
  if (writes <= kMaxWrites && bytes <= kMaxWriteBytes) return absl::OkStatus();
  return Fail(Reason::kLimitExceeded,
              "one repair takes at most 2,000,000 rows and 2 GiB of keys; split it with --table "
              "or --filter, or copy the table anew");
}

// Why a row was not written. docs/repair.md explains each reason.
struct Skip {
  enum class Why {
    kNeedsDelete,
    kInexact,
    kMoved,
    kLocked,
    kForeignKey,
    kRefused,
    kUnlisted,
    kUnsure
  };

  Why why;
  std::string message;

  // Whether the row may be written after all, once it has been confirmed again.
  bool is_transient() const { return why == Why::kMoved || why == Why::kLocked; }
};

// Enough about one side's row to tell whether a later read shows the same row.
struct RowState {
  uint64_t copies = 0;
  Fingerprint fingerprint;
  uint64_t version = 0;

  static RowState Of(const CurrentRow& row) { return {row.copies, row.fingerprint, row.version}; }
  bool operator==(const RowState&) const = default;
};

struct Finding {
  // The canonical key.
  std::string key;
  // By Role: the key as that side stores it, and the row as it was when it was confirmed.
  std::array<std::string, 2> stored_keys;
  std::array<RowState, 2> states;
  // The v1::Row for the report, on the shelf of the finding's TableWork.
  Shelf::Place description;
  // About how much its rows take, on both sides together.
  uint64_t bytes = 0;
  // False if the comparison could not tell the difference from a write on its way.
  bool settled = true;
  // The source's row changed during the last wait, so replication may still deliver that change.
  bool is_changing = false;
  // Set if replication has stopped on this row. It points into the finding's TableWork.
  const BlockingRow* blocking = nullptr;

  // How many of its writes are committed.
  uint64_t written = 0;
  std::optional<Skip> skip;

  // A row takes one write. In a table with no key, it takes one for each surplus or missing copy.
  uint64_t write_count() const {
    const auto [fewer, more] = std::minmax(states[kSource].copies, states[kTarget].copies);
    return std::max<uint64_t>(more - fewer, 1);
  }
  bool is_delete() const { return states[kTarget].copies > states[kSource].copies; }
  bool has_remedy(BlockingRow::Remedy remedy) const {
    return blocking != nullptr && blocking->remedy == remedy;
  }
  // Whether its write only prepares for the changes that wait, which insert or delete the row or
  // bring it up to date. Such a write is right whatever the source holds by now, as long as the
  // applier has not moved.
  bool is_left_to_replication() const {
    return blocking != nullptr && states[kSource].copies != states[kTarget].copies;
  }
  // Whether the next round of planning should try to write it.
  bool is_open() const { return settled && (!skip || skip->is_transient()); }
  WantedRow Wanted(Role role) const { return {key, stored_keys[role], states[role].copies > 0}; }
};

}  // namespace reckon::repair
