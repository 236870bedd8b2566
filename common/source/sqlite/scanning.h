// Scanning a SQLite table, whole or in parts. Outside of WAL mode a reader blocks all writers, so a
// scan lets go ten times a second wherever the table has an order to carry on by.
#pragma once

#include <absl/functional/function_ref.h>

#include <memory>

#include "common/source/part_reader.h"
#include "common/source/sqlite/connection.h"

namespace reckon::sqlite {

// A table with fewer is read by one connection.
inline constexpr uint64_t kMinRowsToDivide = 30'000;

// As Database::Scan().
absl::StatusOr<PartEnd> ScanRows(Connection& connection, const RowRequest& request,
                                 const TablePart& part, const RowConsumer& consume);

// As those of PartReader. Pieces are ranges of row ids.
absl::StatusOr<TableSurvey> SurveyTable(Connection& connection, const RowRequest& request,
                                        uint64_t estimated_rows);
absl::StatusOr<KeyCursor> FindCut(Connection& connection, const RowRequest& request,
                                  const TablePart& range, uint64_t rows);
absl::Status ScanPieces(absl::FunctionRef<absl::StatusOr<std::unique_ptr<Connection>>()> open,
                        const RowRequest& request, const std::any& snapshot, PieceQueue& queue,
                        const RowConsumer& consume);

}  // namespace reckon::sqlite
