#include "client/repair/statements.h"

namespace reckon {
namespace {

constexpr std::string_view kFromOneRow = " FROM (SELECT 1) one WHERE ";

// One statement about one change, while it is being put together.
class Draft {
 public:
  Draft(const Writer& writer, const Change& change, bool literal)
      : before(SplitValues(change.before)),
        after(SplitValues(change.after)),
        table(*change.table),
        writer_(writer),
        literal_(literal) {}

  Draft& operator<<(std::string_view text) {
    statement_.sql += text;
    return *this;
  }

  void AddValue(size_t column, const Row& row, const SqlAround& around = {}) {
    Parameter parameter = writer_.Spell(table.writable.columns[column], row[column]);
    *this << around.before
          << (literal_ ? writer_.Literal(parameter)
                       : writer_.Placeholder(statement_.parameters.size() + 1))
          << around.after;
    if (!literal_) statement_.parameters.push_back(std::move(parameter));
  }

  // Conditions that an index can serve: on the key, or else on columns with a plain equality.
  void AddSearch(const Row& row) {
    const char* glue = "";
    for (const size_t i : table.key().empty() ? table.plan.layout.read_order() : table.key()) {
      const Type type = table.columns()[i].type;
      const bool is_plain = !type.array && type.kind != Kind::kText && type.kind != Kind::kJson;
      const SqlAround& equals = table.writable.columns[i].equals;
      if (row[i].tag == Tag::kNull || equals.empty() || (table.key().empty() && !is_plain))
        continue;
      *this << std::exchange(glue, " AND ");
      AddValue(i, row, equals);
    }
    if (*glue == '\0') *this << "1 = 1";
  }

  // The condition that holds only for this very row, as far as `counts` its columns.
  void AddGuard(const Row& row, absl::FunctionRef<bool(size_t)> counts) {
    AddSearch(row);
    for (size_t i = 0; i < row.size(); ++i) {
      const bool is_key = std::ranges::count(table.key(), i) > 0;
      const WritableColumn& column = table.writable.columns[i];
      // A generated key is compared too where nothing has searched for it.
      const bool is_derived = column.generated && !(is_key && column.equals.empty());
      if (row[i].tag == kUnset || is_derived || !(is_key || counts(i))) continue;
      const bool by_bytes = row[i].tag == Tag::kBytes && !column.holds_bytes.empty();
      *this << " AND ";
      AddValue(i, row, by_bytes ? column.holds_bytes : column.holds);
    }
  }

  // That the parent's columns of the tie, or else the child's, have the values that the row has at
  // this table's end of it, by the equality of the constraint itself.
  void AddMatch(const Tie& tie, bool parent, const Row& row) {
    const ForeignKey& key = tie.key;
    for (size_t i = 0; i < tie.columns.size(); ++i) {
      const size_t index = tie.columns[i];
      const WritableColumn& column = table.writable.columns[index];
      *this << (i == 0 ? "" : " AND ");
      if (parent && tie.is_parent_end && !column.equals.empty()) {
        AddValue(index, row, column.equals);
      } else if (!key.finds_parent.empty()) {
        AddValue(index, row, (parent ? key.finds_parent : key.finds_children)[i]);
      } else {
        *this << writer_.Identifier((parent ? key.parent_columns : key.child_columns)[i]) << " = ";
        AddValue(index, row, parent ? column.as_reference : writer_.AsParent(column, row[index]));
      }
    }
  }

  // MySQL reads the table that a statement changes only through a copy, which the LIMIT forces.
  void AddExists(const Tie& tie, bool parent, const Row& row, std::string_view lock) {
    const bool is_own = tie.key.is_child && tie.key.is_parent;
    *this << "EXISTS (SELECT 1 FROM " << (is_own ? "(SELECT 1 FROM " : "")
          << (parent ? tie.key.parent : tie.key.child) << " WHERE ";
    AddMatch(tie, parent, row);
    if (is_own && !parent) {
      *this << " AND (";
      AddMatch(tie, /*parent=*/true, row);
      *this << ") IS NOT TRUE";
    }
    *this << (is_own ? " LIMIT 1" : "") << lock << (is_own ? ") found)" : ")");
  }

  // An update that cannot set a column is a delete and an insert.
  bool Replaces() const {
    for (size_t i = 0; i < std::min(before.size(), after.size()); ++i) {
      if (table.writable.columns[i].insert_only && before[i] != after[i]) return true;
    }
    return false;
  }
  // MySQL keeps an empty text for what an enum was once given and does not have.
  bool WritesErrorValue() const {
    for (size_t i = 0; i < after.size(); ++i) {
      if (table.columns()[i].form == Form::kEnum && after[i] == Value{Tag::kText, ""} &&
          (before.empty() || before[i] != after[i]))
        return true;
    }
    return false;
  }
  bool Loses(const Tie& tie) const {
    // What a generated column becomes is known only if it is compared.
    const auto is_unknown = [&](size_t i) {
      return table.writable.columns[i].generated &&
             std::ranges::count(table.plan.layout.read_order(), i) == 0;
    };
    const bool keeps_none = Replaces() || std::ranges::any_of(tie.columns, is_unknown);
    return HasOwnValues(tie.columns, before, keeps_none ? Row() : after);
  }
  bool Needs(const Tie& tie) const {
    if (!HasOwnValues(tie.columns, after, before)) return false;
    const auto is_own_parent = [&](const Tie& own) {
      const auto same = [&](size_t child, size_t parent) { return after[child] == after[parent]; };
      return own.key == tie.key && std::ranges::equal(tie.columns, own.columns, same);
    };
    return std::ranges::none_of(table.children, is_own_parent);
  }

  BoundSql Take() { return std::exchange(statement_, {}); }

  const Row before;
  const Row after;
  const TargetTable& table;

 private:
  const Writer& writer_;
  bool literal_;
  BoundSql statement_;
};

class Composer {
 public:
  Composer(const Writer& writer, bool script)
      : writer_(writer), dialect_(writer.dialect()), script_(script) {}

  Statements Compose(std::span<const Unit* const> units) {
    engine_checks_ = dialect_.checks_foreign_keys && !units.front()->triggers_off();
    for (const Unit* unit : units) {
      unit_ = unit;
      if (script_ && unit->is_knot()) AddKnotGuard();
      if (!unit->is_knot()) AddChange(*unit->changes.front());
      for (const Change& stage : unit->stages) AddChange(stage);
    }
    for (const Unit* unit : units) {
      unit_ = unit;
      if (engine_checks_ || has_inline_guards()) continue;
      for (const Change* change : unit->changes) AddForeignKeyChecks(*change);
    }
    return std::move(out_);
  }

 private:
  bool has_inline_guards() const { return script_ && !unit_->is_knot(); }

  void Emit(Draft& draft, uint64_t rows, const Tie* broken = nullptr, bool lacks_parent = false) {
    out_.sql.push_back(draft.Take());
    out_.expectations.push_back({unit_, rows, broken, lacks_parent});
  }

  // What follows is a condition that must not hold.
  void BeginCheck(Draft& draft) const {
    if (script_) draft << "INSERT" << dialect_.on_conflict << " INTO " << kGuardTable << " ";
    draft << "SELECT NULL" << kFromOneRow;
    if (script_) draft << KnotIsUnmoved() << " AND ";
  }

  static std::string KnotIsUnmoved() {
    return fmt::format("NOT EXISTS (SELECT 1 FROM {})", kMovedTable);
  }

  // Locks the rows of a knot, and notes each that is not as it was seen.
  void AddKnotGuard() {
    Draft reset(writer_, *unit_->changes.front(), script_);
    Emit(reset << "DELETE FROM " << kMovedTable, 0);
    for (const Change* change : unit_->changes) {
      Draft draft(writer_, *change, script_);
      const bool inserts = draft.before.empty();
      if (inserts && draft.table.key().empty()) continue;
      draft << "INSERT INTO " << kMovedTable << " SELECT 1" << kFromOneRow
            << (inserts ? "" : "NOT ") << "EXISTS (SELECT 1 FROM " << draft.table.writable.sql
            << " WHERE ";
      draft.AddGuard(inserts ? draft.after : draft.before, [&](size_t) { return !inserts; });
      Emit(draft << dialect_.for_update << ")", 0);
    }
  }

  void AddChange(const Change& change) {
    Draft draft(writer_, change, script_);
    if (engine_checks_) AddCascadeChecks(draft);
    const bool replaces = draft.Replaces();
    const bool lenient = !dialect_.lenient.empty() && draft.WritesErrorValue();
    if (lenient) Emit(draft << dialect_.lenient, 0);
    if (draft.after.empty() || replaces) AddDelete(change, draft);
    if (draft.before.empty() || replaces) AddInsert(change, draft);
    if (change.kind() == Change::Kind::kUpdate && !replaces) AddUpdate(change, draft);
    if (lenient) Emit(draft << dialect_.strict, 0);
  }

  // The lock keeps new children away until the row has been written.
  void AddCascadeChecks(Draft& draft) {
    bool locked = false;
    for (const Tie& tie : draft.table.children) {
      if (!tie.key.cascades || !draft.Loses(tie)) continue;
      if (!std::exchange(locked, true)) {
        draft << "SELECT 1 FROM " << draft.table.writable.sql << " WHERE ";
        draft.AddMatch(tie, /*parent=*/true, draft.before);
        Emit(draft << dialect_.for_update, 1);
      }
      if (has_inline_guards()) continue;
      BeginCheck(draft);
      draft.AddExists(tie, /*parent=*/false, draft.before, "");
      Emit(draft, 0, &tie);
    }
  }

  void AddForeignKeyChecks(const Change& change) {
    if (change.table->parents.empty() && change.table->children.empty()) return;
    Draft draft(writer_, change, script_);
    for (const Tie& tie : draft.table.parents) {
      if (!draft.Needs(tie)) continue;
      BeginCheck(draft);
      draft << "NOT ";
      draft.AddExists(tie, /*parent=*/true, draft.after, dialect_.for_share);
      Emit(draft, 0, &tie, /*lacks_parent=*/true);
    }
    for (const Tie& tie : draft.table.children) {
      if (!draft.Loses(tie)) continue;
      BeginCheck(draft);
      draft.AddExists(tie, /*parent=*/false, draft.before, dialect_.for_share);
      draft << " AND NOT ";
      draft.AddExists(tie, /*parent=*/true, draft.before, "");
      Emit(draft, 0, &tie);
    }
  }

  void AddInlineGuards(const Change& change, Draft& draft, bool adds_row, bool removes_row) const {
    if (script_ && unit_->is_knot()) draft << " AND " << KnotIsUnmoved();
    if (!has_inline_guards()) return;
    for (const Tie& tie : draft.table.parents) {
      if (draft.Needs(tie)) (draft << " AND ").AddExists(tie, /*parent=*/true, draft.after, "");
    }
    for (const Tie& tie : draft.table.children) {
      if (!adds_row && draft.Loses(tie))
        (draft << " AND NOT ").AddExists(tie, /*parent=*/false, draft.before, "");
    }
    if (removes_row && draft.table.key().empty()) AddCount(draft << " AND ", draft.before, change);
  }

  static void AddCount(Draft& draft, const Row& row, const Change& change) {
    draft << "(SELECT n FROM (SELECT count(*) AS n FROM " << draft.table.writable.sql << " WHERE ";
    draft.AddGuard(row, [](size_t) { return true; });
    draft << ") copies) = " << std::to_string(change.copies);
  }

  void AddInsert(const Change& change, Draft& draft) {
    std::vector<size_t> columns;
    draft << "INSERT" << dialect_.on_conflict << " INTO " << draft.table.writable.sql << " (";
    for (size_t i = 0; i < draft.after.size(); ++i) {
      if (draft.after[i].tag == kUnset || draft.table.writable.columns[i].generated) continue;
      draft << (columns.empty() ? "" : ", ") << writer_.Identifier(draft.table.columns()[i].name);
      columns.push_back(i);
    }
    draft << ")" << dialect_.overriding << (script_ ? " SELECT " : " VALUES (");
    for (const size_t i : columns) {
      draft << (i == columns.front() ? "" : ", ");
      draft.AddValue(i, draft.after, draft.table.writable.columns[i].assigned);
    }
    if (!script_) return Emit(draft << ")", 1);
    draft << kFromOneRow;
    if (draft.table.key().empty()) {
      AddCount(draft, draft.after, change);
    } else {
      draft << "NOT EXISTS (SELECT 1 FROM " << draft.table.writable.sql << " WHERE ";
      draft.AddGuard(draft.after, [](size_t) { return false; });
      draft << ")";
    }
    AddInlineGuards(change, draft, /*adds_row=*/true, /*removes_row=*/false);
    Emit(draft, 1);
  }

  void AddUpdate(const Change& change, Draft& draft) {
    const auto changes = [&](size_t i) { return draft.before[i] != draft.after[i]; };
    draft << "UPDATE" << dialect_.on_conflict << " " << draft.table.writable.sql;
    const char* glue = " SET ";
    for (size_t i = 0; i < draft.after.size(); ++i) {
      const WritableColumn& column = draft.table.writable.columns[i];
      if (column.generated || draft.after[i].tag == kUnset || !(changes(i) || column.self_updating))
        continue;
      draft << std::exchange(glue, ", ") << writer_.Identifier(draft.table.columns()[i].name)
            << " = ";
      draft.AddValue(i, draft.after, column.assigned);
    }
    draft << " WHERE ";
    // The database may have respelled what the statement before wrote, but not a parked value.
    draft.AddGuard(draft.before, [&](size_t i) { return !change.resumes || changes(i); });
    AddInlineGuards(change, draft, /*adds_row=*/false, /*removes_row=*/false);
    Emit(draft, 1);
  }

  void AddDelete(const Change& change, Draft& draft) {
    const WritableTable& table = draft.table.writable;
    const bool by_row_id = draft.table.key().empty() && !table.row_id.empty();
    draft << "DELETE FROM " << table.sql << " WHERE ";
    if (by_row_id)
      draft << "(" << table.row_id << ") = (SELECT " << table.row_id << " FROM " << table.sql
            << " WHERE ";
    draft.AddGuard(draft.before, [](size_t) { return true; });
    AddInlineGuards(change, draft, /*adds_row=*/false, /*removes_row=*/true);
    if (draft.table.key().empty()) draft << (by_row_id ? " LIMIT 1)" : " LIMIT 1");
    Emit(draft, 1);
  }

  const Writer& writer_;
  const Dialect& dialect_;
  bool script_;
  bool engine_checks_ = false;
  const Unit* unit_ = nullptr;
  Statements out_;
};

}  // namespace

bool CanShareTransaction(const Unit& first, const Unit& next) {
  return !first.is_knot() && !next.is_knot() && first.triggers_off() == next.triggers_off();
}

TransactionNeeds NeedsOf(const Unit& first) {
  return {.triggers_off = first.triggers_off(), .deferred_constraints = first.is_knot()};
}

Statements BoundStatements(const Writer& writer, std::span<const Unit* const> units) {
  return Composer(writer, /*script=*/false).Compose(units);
}

Statements ScriptStatements(const Writer& writer, std::span<const Unit* const> units) {
  return Composer(writer, /*script=*/true).Compose(units);
}

}  // namespace reckon
