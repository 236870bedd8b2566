// Ranges of a MySQL table's own key. InnoDB stores rows in that order, so ranges cost no more than
// one scan does. Sessions cannot share a snapshot without a lock, so there are no pieces.
#pragma once

#include <string>

#include "common/source/mysql/connection.h"
#include "common/source/part_reader.h"

namespace reckon::mysql {

// Whether SurveyTable() is worth its queries.
bool MayBeWorthDividing(const RowRequest& request, uint64_t estimated_rows);

// As those of PartReader.
absl::StatusOr<TableSurvey> SurveyTable(Connection& connection, const RowRequest& request);
absl::StatusOr<KeyCursor> FindCut(Connection& connection, const RowRequest& request,
                                  const TablePart& range, uint64_t rows);

// Begins with AND, unless the part is the whole table.
std::string ConditionOf(const Schema& table, const TablePart& part);

// Fails if the key's order may have changed since the part's bounds were chosen. Call it after the
// read, since nothing keeps the table from being altered between two statements.
absl::Status CheckSameOrder(Connection& connection, const RowRequest& request,
                            const TablePart& part);

}  // namespace reckon::mysql
