#include "common/repair/statement_draft.h"

namespace reckon::repair {

void StatementDraft::AddValue(size_t column, const Row& row, const SqlAround& around) {
  Parameter parameter = writer_.Spell(table.writable.columns[column], row[column]);
  *this << around.before
        << (literal_ ? writer_.Literal(parameter)
                     : writer_.Placeholder(statement_.parameters.size() + 1))
        << around.after;
  if (!literal_) statement_.parameters.push_back(std::move(parameter));
}

void StatementDraft::AddSearch(const Row& row) {
  const char* glue = "";
  for (const size_t i : table.key().empty() ? table.plan.layout.read_order() : table.key()) {
    const Type type = table.columns()[i].type;
    const bool is_plain = !type.array && type.kind != Kind::kText && type.kind != Kind::kJson;
    const SqlAround& equals = table.writable.columns[i].equals;
    if (row[i].tag == Tag::kNull || equals.empty() || (table.key().empty() && !is_plain)) continue;
    *this << std::exchange(glue, " AND ");
    AddValue(i, row, equals);
  }
  if (*glue == '\0') *this << "1 = 1";
}

void StatementDraft::AddGuard(const Row& row, absl::FunctionRef<bool(size_t)> counts) {
  AddSearch(row);
  for (size_t i = 0; i < row.size(); ++i) {
    const bool is_key = std::ranges::count(table.key(), i) > 0;
    const WritableColumn& column = table.writable.columns[i];
    // Generated columns follow from the others and need no guard. The exception is a key column
    // that has no plain equality, since AddSearch() has put no condition on it.
    const bool is_derived = column.generated && !(is_key && column.equals.empty());
    if (row[i].tag == kUnset || is_derived || !(is_key || counts(i))) continue;
    const bool by_bytes = row[i].tag == Tag::kBytes && !column.holds_bytes.empty();
    *this << " AND ";
    AddValue(i, row, by_bytes ? column.holds_bytes : column.holds);
  }
}

void StatementDraft::AddMatch(const ForeignKeyEnd& end, bool parent, const Row& row) {
  const ForeignKey& key = end.key;
  for (size_t i = 0; i < end.columns.size(); ++i) {
    const size_t index = end.columns[i];
    const WritableColumn& column = table.writable.columns[index];
    *this << (i == 0 ? "" : " AND ");
    if (parent && end.is_parent_end && !column.equals.empty()) {
      AddValue(index, row, column.equals);
    } else if (!key.finds_parent.empty()) {
      AddValue(index, row, (parent ? key.finds_parent : key.finds_children)[i]);
    } else {
      *this << writer_.Identifier((parent ? key.parent_columns : key.child_columns)[i]) << " = ";
      AddValue(index, row, parent ? column.as_reference : writer_.AsParent(column, row[index]));
    }
  }
}

void StatementDraft::AddExists(const ForeignKeyEnd& end, bool parent, const Row& row,
                               std::string_view lock) {
  // Some engines let a statement read the table that it changes only through a copy, which the
  // inner query with its LIMIT forces.
  const bool is_own = end.key.is_child && end.key.is_parent;
  *this << "EXISTS (SELECT 1 FROM " << (is_own ? "(SELECT 1 FROM " : "")
        << (parent ? end.key.parent : end.key.child) << " WHERE ";
  AddMatch(end, parent, row);
  if (is_own && !parent) {
    *this << " AND (";
    AddMatch(end, /*parent=*/true, row);
    *this << ") IS NOT TRUE";
  }
  *this << (is_own ? " LIMIT 1" : "") << lock << (is_own ? ") found)" : ")");
}

bool StatementDraft::Replaces() const {
  for (size_t i = 0; i < std::min(before.size(), after.size()); ++i) {
    if (table.writable.columns[i].insert_only && before[i] != after[i]) return true;
  }
  return false;
}

bool StatementDraft::WritesErrorValue() const {
  for (size_t i = 0; i < after.size(); ++i) {
    if (table.columns()[i].form == Form::kEnum && after[i] == Value{Tag::kText, ""} &&
        (before.empty() || before[i] != after[i]))
      return true;
  }
  return false;
}

bool StatementDraft::Loses(const ForeignKeyEnd& end) const {
  // What a generated column becomes is known only if it is compared.
  const auto is_unknown = [&](size_t i) {
    return table.writable.columns[i].generated &&
           std::ranges::count(table.plan.layout.read_order(), i) == 0;
  };
  const bool keeps_none = Replaces() || std::ranges::any_of(end.columns, is_unknown);
  return HasOwnValues(end.columns, before, keeps_none ? Row() : after);
}

bool StatementDraft::Needs(const ForeignKeyEnd& end) const {
  if (may_dangle_ || !HasOwnValues(end.columns, after, before)) return false;
  const auto is_own_parent = [&](const ForeignKeyEnd& own) {
    const auto same = [&](size_t child, size_t parent) { return after[child] == after[parent]; };
    return own.key == end.key && std::ranges::equal(end.columns, own.columns, same);
  };
  return std::ranges::none_of(table.children, is_own_parent);
}

}  // namespace reckon::repair
