#pragma once

#include <vector>

#include "common/source/applier_log.h"
#include "common/source/mysql/stream/cascades.h"
#include "common/source/mysql/stream/key_reader.h"

namespace reckon::mysql {

// The table of a request, and the others whose rows bear on it.
struct BacklogTables {
  // One with a foreign key to the table's key.
  struct Child {
    LoggedTable table;
    // For each column of the key, in the request's order, the child's column that refers to it.
    std::vector<size_t> columns;
  };

  LoggedTable table;
  // A failure if this user may not see them all.
  absl::StatusOr<std::vector<CascadingParent>> ancestors;
  // Only where the applier may have stopped for lack of a parent row.
  std::vector<Child> children;
};

absl::StatusOr<BacklogTables> DescribeBacklogTables(Connection& connection,
                                                    const BacklogRequest& request);

// Picks one table's changes out of the binary log's entries. The request must outlive it. No I/O.
class BacklogDecoder {
 public:
  BacklogDecoder(const BacklogRequest& request, BacklogTables tables)
      : request_(request),
        tables_(std::move(tables)),
        keys_(KeyReader::Make(tables_.table, request.layout)) {}

  // Visits the entry's changes. After it has returned a gap, no more entries may be given.
  BacklogGap Take(const LogEntry& entry, ChangeVisitor visit);

 private:
  BacklogGap TakeOwnRows(const Rows& rows, ChangeVisitor visit);
  BacklogGap TakeReferences(const Rows& rows, const BacklogTables::Child& child,
                            ChangeVisitor visit);
  BacklogGap FindCascade(const Rows& rows) const;

  const BacklogRequest& request_;
  BacklogTables tables_;
  absl::StatusOr<KeyReader> keys_;
  RowSplitter splitter_;
};

}  // namespace reckon::mysql
