// A row that a repair writes brings its own key, so the sequence that fills that column may come to
// give it a second time. The repair moves the sequence past what it wrote, and no further.
#pragma once

#include <map>

#include "client/repair/change.h"

namespace reckon {

struct SequenceMove {
  std::string sequence;
  int64_t past = 0;
  // Gives a row if the sequence had to move, and never moves it back.
  std::string sql;
};

// Collects the furthest value that is written to each sequence's columns.
class SequenceMoves {
 public:
  void Add(const Change& change);
  // In the order of the sequences' names.
  std::vector<SequenceMove> List() const;

 private:
  std::map<std::string, SequenceMove> moves_;
};

// In a transaction of its own. Returns whether the sequence had to move.
absl::StatusOr<bool> RunMove(Writer& writer, const SequenceMove& move);

}  // namespace reckon
