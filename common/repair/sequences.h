// A row that a repair inserts brings its own key, so the sequence that fills that column could
// later give the same key again. The repair moves the sequence past what it wrote, and no further.
#pragma once

#include <map>

#include "common/repair/row_write.h"

namespace reckon::repair {

struct SequenceMove {
  std::string sequence;
  // The sequence's next value has to be beyond this key.
  int64_t past = 0;
  // A query that gives a row if the sequence had to move. It never moves the sequence back.
  std::string sql;
};

// Collects, for each sequence, the furthest value that is written to a column that it fills.
class SequenceMoves {
 public:
  void Add(const RowWrite& write);
  // In the order of the sequences' names.
  std::vector<SequenceMove> List() const;

 private:
  std::map<std::string, SequenceMove> moves_;
};

struct RunResult;

// Runs the move in a transaction of its own. A sequence that cannot be moved is only a warning,
// since the report lists it among those that lag.
void RunAndNote(Writer& writer, const SequenceMove& move, RunResult& result);

}  // namespace reckon::repair
