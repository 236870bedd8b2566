#pragma once

#include <map>
#include <optional>
#include <string_view>
#include <vector>

#include "common/source/applier_log.h"
#include "common/source/postgres/catalog.h"
#include "common/source/postgres/pgoutput.h"

namespace reckon::postgres {

// Picks one table's changes out of pgoutput's messages, whose values are in text. The server turns
// those into what a scan would give, a batch at a time, so that works for a key of any type. What
// it is given must outlive it. Not thread-safe.
class BacklogDecoder {
 public:
  BacklogDecoder(const BacklogRequest& request, const Table& table)
      : request_(request), table_(table) {}

  // Names a relation whose changes concern the table: itself, one of its parts, or an ancestor.
  void Watch(uint32_t id, bool is_ancestor) { watched_[id].is_ancestor = is_ancestor; }

  // A change of another table may be cut down to its first letter. After the end, messages are
  // ignored.
  absl::Status Take(std::string_view message);
  // Visits the changes that were taken since the last call.
  absl::Status Deliver(Connection& connection, ChangeVisitor visit);

  // At a gap, or past the stopped transaction if only that is wanted.
  bool has_ended() const { return has_ended_ || !gap_.empty(); }
  const BacklogGap& gap() const { return gap_; }

 private:
  struct Watched {
    bool is_ancestor = false;
    // For each requested column: its place in the relation's rows if it is published, and whether
    // it is part of the replica identity.
    std::vector<std::pair<std::optional<size_t>, bool>> columns;
  };

  void TakeRelation(const Relation& relation, std::string_view message);
  void TakeChange(char letter, const RowChange& change);
  absl::Status ConvertColumn(Connection& connection, size_t place);

  const BacklogRequest& request_;
  const Table& table_;
  std::map<uint32_t, Watched> watched_;
  // Until Deliver(), their values are the server's text, or NULL.
  std::vector<LoggedChange> changes_;
  bool is_new_transaction_ = true;
  // The present transaction cannot be applied without a write, which would move the position.
  bool must_write_ = false;
  bool changes_other_table_ = false;
  bool has_ended_ = false;
  BacklogGap gap_;
};

}  // namespace reckon::postgres
