// Reading a table in ranges of its pages, under one snapshot that several sessions share. Each call
// runs within a transaction of the caller's.
#pragma once

#include "common/source/part_reader.h"
#include "common/source/postgres/connection.h"

namespace reckon::postgres {

// As PartReader::Survey(), less the position. It goes by the size of the table's files, and so
// needs no statistics.
absl::StatusOr<TableSurvey> SurveyTable(Connection& connection, const RowRequest& request);

// As PartReader::ScanPieces(). The transaction must not have run a query yet.
absl::Status CopyPieces(Connection& connection, const RowRequest& request, const std::any& snapshot,
                        PieceQueue& queue, const RowConsumer& consume);

}  // namespace reckon::postgres
