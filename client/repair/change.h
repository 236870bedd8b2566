// A finding is a row that differs. A change is one write that makes it differ less.
#pragma once

#include <absl/container/inlined_vector.h>

#include <array>
#include <optional>

#include "client/repair/target_table.h"

namespace reckon {

// In the row of an insert, a column that is left to its default.
inline constexpr Tag kUnset{0x81};

// A run holds its changes in memory, in order to sort them.
inline constexpr uint64_t kMaxChanges = 2'000'000;
inline constexpr uint64_t kMaxChangeBytes = uint64_t{2} << 30;

inline absl::Status CheckSize(uint64_t changes, uint64_t bytes) {
  if (changes <= kMaxChanges && bytes <= kMaxChangeBytes) return absl::OkStatus();
  return Fail(Reason::kLimitExceeded,
              "one repair takes at most 2,000,000 rows and 2 GiB of values; split it with --table "
              "or --filter, or copy the table anew");
}

// Why a row was not written.
struct Skip {
  enum class Why { kNeedsDelete, kInexact, kMoved, kLocked, kForeignKey, kRefused, kUnlisted };

  Why why;
  std::string message;

  // Whether confirming the row again may let it be written.
  bool passes() const { return why == Why::kMoved || why == Why::kLocked; }
};

// One side's row, as it was last read.
struct RowState {
  uint64_t copies = 0;
  Fingerprint fingerprint;
  uint64_t version = 0;

  static RowState Of(const CurrentRow& row) { return {row.copies, row.fingerprint, row.version}; }
  bool operator==(const RowState&) const = default;
};

struct Finding {
  // Canonical.
  std::string key;
  // By Role.
  std::array<std::string, 2> stored_keys;
  std::array<RowState, 2> states;
  // A serialised v1::Row, and what sorts it where the key does not.
  std::string description;
  std::string order;
  bool settled = true;
  // The source's row changed during the last wait, so replication may still deliver that.
  bool is_changing = false;

  // Changes that are committed.
  uint64_t written = 0;
  std::optional<Skip> skip;

  // Its one change, or one for each surplus copy.
  uint64_t changes() const {
    const auto [fewer, more] = std::minmax(states[0].copies, states[1].copies);
    return std::max<uint64_t>(more - fewer, 1);
  }
  WantedRow Wanted(size_t role) const { return {key, stored_keys[role], states[role].copies > 0}; }
};

struct Change {
  // In the order that unique indexes are likeliest to accept.
  enum class Kind { kDelete, kUpdate, kInsert };

  const TargetTable* table = nullptr;
  Finding* finding = nullptr;
  // Verbatim values, one for each column of the table; empty for no row.
  std::string before;
  std::string after;
  // How many such rows the target has beforehand.
  uint64_t copies = 0;
  // Its `before` is what an earlier statement of the same transaction left.
  bool resumes = false;

  Kind kind() const {
    return before.empty() ? Kind::kInsert : after.empty() ? Kind::kDelete : Kind::kUpdate;
  }
  uint64_t copies_after() const {
    return copies + (before.empty() ? 1 : 0) - (after.empty() ? 1 : 0);
  }
};

// What has to share a transaction: one change, or a knot of them that each wait for another.
struct Unit {
  absl::InlinedVector<const Change*, 1> changes;
  // For a knot, the writes that untie it, in order.
  std::vector<Change> stages;

  bool is_knot() const { return !stages.empty(); }
  bool triggers_off() const {
    return std::ranges::any_of(changes,
                               [](const Change* each) { return each->table->triggers_off; });
  }
};

using Row = std::vector<Value>;

// Whether `row` has values in these columns, none of them NULL, that `other` does not have.
inline bool HasOwnValues(std::span<const size_t> columns, const Row& row, const Row& other) {
  if (row.empty()) return false;
  const auto is_void = [&](size_t i) { return row[i].tag == Tag::kNull || row[i].tag == kUnset; };
  const auto differs = [&](size_t i) { return other.empty() || row[i] != other[i]; };
  return std::ranges::none_of(columns, is_void) && std::ranges::any_of(columns, differs);
}

inline std::string JoinValues(const Row& row) {
  ByteWriter out;
  for (const Value value : row) WriteValue(value, out);
  return std::string(out.view());
}

}  // namespace reckon
