// Ranges of a key in SQL, for the engines that write bounds as literals.
//
// Only the server knows the order of a key, so it picks each bound: the key of some row that lies
// beyond the bound before. `key <= bound` and `key > bound` then leave out no row and share none,
// whatever the collation.
#pragma once

#include <absl/functional/function_ref.h>

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/source/database.h"

namespace reckon {

// What a KeyCursor holds.
struct KeyBound {
  // For the key's first columns. All bounds of a scan have as many.
  std::vector<std::string> literals;
  // Changes if the key's order may have, as by a new collation.
  std::string order_stamp;
};

// Fails if the part's bounds were chosen in another order. The scan then has to start over.
absl::Status CheckOrderStamp(const TablePart& part, std::string_view order_stamp);

// How an engine compares a key with a bound.
struct KeyOrder {
  // The start of a comparison of the key's column at this place, such as "t.id <= ".
  std::function<std::string(size_t place, std::string_view sign)> compared;
  // Compares the columns from `place` on as one row. Null if the engine's index cannot serve that.
  std::function<std::string(size_t place, std::string_view sign, std::span<const std::string>)>
      compare_row;
  // The index finds a place by all columns of a bound, and not only by those that are held equal.
  bool seeks_whole_bound = true;
  bool is_one_integer = false;
};

// Begins with AND, unless the part is the whole table.
std::string RangeCondition(const KeyOrder& order, const TablePart& part);

// Gives the bound at the row that has `skipped` others before it, in the key's order and among the
// rows that meet the condition. Empty if there is none. The condition holds the first `shared`
// columns equal, so they need not be sorted by.
using KeyProbe = absl::FunctionRef<absl::StatusOr<KeyCursor>(const std::string& condition,
                                                             size_t shared, uint64_t skipped)>;

// As PartReader::FindCut().
absl::StatusOr<KeyCursor> FindCutByProbing(const KeyOrder& order, const TablePart& range,
                                           uint64_t rows, KeyProbe probe);

// Counting off a part's rows costs a server up to half as much as reading them. So for integers
// only this many are counted, and the rest is taken to be as dense.
inline constexpr uint64_t kSampledKeys = 1000;
// Keys count as dense if they are no further apart than this, on average.
inline constexpr int64_t kMaxKeyStep = 16;

// Where `rows` keys beyond `after` end, given where kSampledKeys do. Nothing if they are so sparse
// that a denser stretch could make the part far too large.
std::optional<int64_t> ExtrapolateKey(int64_t after, int64_t sampled, uint64_t rows);

}  // namespace reckon
