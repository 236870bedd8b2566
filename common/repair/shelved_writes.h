// A repair plans all of its writes before it makes any, and their rows may not fit into memory. So
// a write that waits holds only the values that order it, and gets the others back for its
// transaction.
#pragma once

#include <deque>
#include <span>
#include <vector>

#include "common/repair/row_write.h"

namespace reckon::repair {

// Adds a finding's first write to `writes`, and one more for each further copy that the finding
// calls for. Their values go to the shelf, which must outlive them, except those of keys, unique
// indexes, foreign keys and sequences. Each is replaced by a stand-in, and a column's two stand-ins
// are equal just if its values were.
absl::Status AddShelved(RowWrite write, Shelf& shelf, std::vector<RowWrite>& writes);

// How much memory the group's rows take when they are whole, at most.
size_t WholeBytes(const WriteGroup& group);

// The most WholeBytes() in one transaction, unless it has only one group.
inline constexpr size_t kMaxTransactionBytes = 8 << 20;

// Copies of some groups, whose writes have all of their values and the same findings.
class WholeGroups {
 public:
  absl::Status Add(const WriteGroup& shelved);
  const std::vector<const WriteGroup*>& list() const { return list_; }

 private:
  std::deque<RowWrite> writes_;
  std::deque<WriteGroup> groups_;
  std::vector<const WriteGroup*> list_;
};

}  // namespace reckon::repair
