#include "common/source/mysql/stream/backlog_decoder.h"

#include <algorithm>
#include <map>

#include "common/base/text.h"

namespace reckon::mysql {
namespace {

using Kind = LoggedChange::Kind;

constexpr const char* kReferencesQuery = R"(
  SELECT table_schema, table_name, constraint_name, referenced_column_name, column_name
  FROM information_schema.key_column_usage
  WHERE referenced_table_schema = DATABASE() AND referenced_table_name = )";

absl::StatusOr<std::vector<BacklogTables::Child>> DescribeChildren(Connection& connection,
                                                                   const BacklogRequest& request) {
  ASSIGN_OR_RETURN(const auto rows,
                   connection.Query(kReferencesQuery + Literal(request.table.name)));
  // For each constraint, the child's columns by those that they refer to.
  std::map<std::pair<QualifiedName, std::string>, std::map<std::string, std::string>> constraints;
  for (const Connection::TextRow& row : rows)
    constraints[{{row[0], row[1]}, row[2]}][FoldCase(row[3])] = FoldCase(row[4]);
  const auto key = request.columns.first(request.layout.key_width());
  std::vector<BacklogTables::Child> children;
  for (auto& [constraint, referring] : constraints) {
    if (referring.size() != key.size()) continue;
    ASSIGN_OR_RETURN(LoggedTable table, DescribeLoggedTable(connection, constraint.first));
    std::vector<size_t> columns;
    for (const size_t column : key) {
      const auto found = std::ranges::find(
          table.columns, referring[FoldCase(request.layout.table().columns[column].name)],
          [](const LoggedColumn& each) { return FoldCase(each.name); });
      if (found != table.columns.end()) columns.push_back(found - table.columns.begin());
    }
    if (columns.size() == key.size()) children.push_back({std::move(table), std::move(columns)});
  }
  return children;
}

LoggedChange::Values ValuesOf(const LoggedTable& table, std::span<const size_t> columns,
                              const std::vector<Field>& image) {
  LoggedChange::Values values(image.empty() ? 0 : columns.size());
  ByteWriter value;
  for (size_t i = 0; i < values.size(); ++i) {
    value.Clear();
    if (WriteField(table.columns[columns[i]], image[columns[i]], value)) values[i] = value.view();
  }
  return values;
}

// The log's rows have the columns that the replica still has, and they are read by those that the
// source has now. Either side may have more at the end.
bool HasSameColumns(const LoggedTable& table, const v1::ApplierDetail& applier) {
  const auto [own, replicas] = std::ranges::mismatch(
      table.columns, applier.columns(), {},
      [](const LoggedColumn& each) { return FoldCase(each.name); },
      [](const std::string& name) { return FoldCase(name); });
  return own == table.columns.end() || replicas == applier.columns().end();
}

BacklogGap GapOf(const LoggedStatement& statement) {
  switch (statement.kind) {
    case LoggedStatement::Kind::kWrite:
      return "the changes that wait include a statement, which names no row (binlog_format is not "
             "ROW)";
    case LoggedStatement::Kind::kDefinition:
      return "the changes that wait include DDL or a TRUNCATE";
    case LoggedStatement::Kind::kPartialRollback:
      return "the changes that wait include a rollback to a savepoint";
    case LoggedStatement::Kind::kUnknown:
      break;
  }
  return "the changes that wait include an event that may write any row";
}

}  // namespace

absl::StatusOr<BacklogTables> DescribeBacklogTables(Connection& connection,
                                                    const BacklogRequest& request) {
  BacklogTables tables;
  ASSIGN_OR_RETURN(tables.table, DescribeLoggedTable(connection, {.name = request.table.name}));
  if (request.only_stopped && request.applier.may_lack_parent_row()) {
    ASSIGN_OR_RETURN(tables.children, DescribeChildren(connection, request));
  }
  tables.ancestors = ListCascadingAncestors(connection, tables.table.name);
  return tables;
}

BacklogGap BacklogDecoder::Take(const LogEntry& entry, ChangeVisitor visit) {
  if (const auto* statement = std::get_if<LoggedStatement>(&entry)) return GapOf(*statement);
  // The rows of an XA transaction may lie before the applier's position, and its commit after.
  if (const auto* end = std::get_if<End>(&entry);
      end != nullptr && (end->outcome != End::Outcome::kCommitted || !end->xid.empty()))
    return "the changes that wait include an XA transaction or a rollback";
  const auto* const rows = std::get_if<Rows>(&entry);
  if (rows == nullptr) return "";
  BacklogGap gap = tables_.table.Is(*rows->table) ? TakeOwnRows(*rows, visit) : "";
  for (const BacklogTables::Child& child : tables_.children) {
    if (gap.empty() && child.table.Is(*rows->table)) gap = TakeReferences(*rows, child, visit);
  }
  return gap.empty() ? FindCascade(*rows) : gap;
}

BacklogGap BacklogDecoder::TakeOwnRows(const Rows& rows, ChangeVisitor visit) {
  if (!keys_.ok()) return MessageOf(keys_.status());
  if (!HasSameColumns(tables_.table, request_.applier))
    return "the two sides have the table's columns in different orders";
  BacklogGap gap;
  const absl::Status read = keys_->Read(rows, [&](const RowChange& change) {
    const std::vector<Field>& after = change.images.after;
    gap = visit({.kind = change.operation == Operation::kInsert   ? Kind::kInsert
                         : change.operation == Operation::kUpdate ? Kind::kUpdate
                                                                  : Kind::kDelete,
                 .before = ValuesOf(tables_.table, request_.columns, change.images.before),
                 .after = ValuesOf(tables_.table, request_.columns, after),
                 .is_whole = std::ranges::count(after, Field::State::kAbsent, &Field::state) == 0,
                 .edits_in_place = rows.has_value_options});
    return gap.empty() ? absl::OkStatus() : Cancelled();
  });
  return read.ok() || !gap.empty() ? gap : MessageOf(read);
}

BacklogGap BacklogDecoder::TakeReferences(const Rows& rows, const BacklogTables::Child& child,
                                          ChangeVisitor visit) {
  if (!child.table.Fits(*rows.table))
    return "a table that refers to this one has other columns in the binary log";
  BacklogGap gap;
  const absl::Status read = splitter_.Split(rows, [&](const RowImages& images) {
    const LoggedChange::Values key = ValuesOf(child.table, child.columns, images.after);
    // A reference is checked only when it is made, and only if it has no NULL.
    const bool refers =
        !key.empty() && key != ValuesOf(child.table, child.columns, images.before) &&
        std::ranges::all_of(
            key, [](const auto& value) { return value && FirstValue(*value).tag != Tag::kNull; });
    if (refers) gap = visit({.kind = Kind::kReference, .before = key});
    return gap.empty() ? absl::OkStatus() : Cancelled();
  });
  return read.ok() || !gap.empty() ? gap : MessageOf(read);
}

BacklogGap BacklogDecoder::FindCascade(const Rows& rows) const {
  if (rows.operation == Operation::kInsert) return "";
  if (!tables_.ancestors.ok())
    return "it cannot be told which tables cascade into this one (" +
           MessageOf(tables_.ancestors.status()) + ")";
  for (const CascadingParent& parent : *tables_.ancestors) {
    const bool cascades =
        rows.operation == Operation::kDelete ? parent.on_delete : !parent.on_update.empty();
    if (cascades && parent.name == QualifiedName{rows.table->database, rows.table->name})
      return fmt::format(
          "the changes that wait include one of {}, which may cascade into this table",
          Quoted(parent.name.name));
  }
  return "";
}

}  // namespace reckon::mysql
