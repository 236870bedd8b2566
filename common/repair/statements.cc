#include "common/repair/statements.h"

#include "common/repair/statement_draft.h"

namespace reckon::repair {
namespace {

constexpr std::string_view kFromOneRow = " FROM (SELECT 1) one WHERE ";

// Builds the statements of one transaction.
class Composer {
 public:
  Composer(const Writer& writer, bool script)
      : writer_(writer), dialect_(writer.dialect()), script_(script) {}

  Statements Compose(std::span<const WriteGroup* const> groups) {
    engine_checks_ = dialect_.checks_foreign_keys && !groups.front()->triggers_off();
    for (const WriteGroup* group : groups) {
      group_ = group;
      if (script_ && group->is_cycle()) AddCycleGuard();
      if (!group->is_cycle()) AddWrite(*group->writes.front());
      for (const RowWrite& step : group->steps) AddWrite(step);
    }
    for (const WriteGroup* group : groups) {
      group_ = group;
      if (engine_checks_ || has_inline_guards()) continue;
      for (const RowWrite* write : group->writes) AddForeignKeyChecks(*write);
    }
    return std::move(out_);
  }

 private:
  // A script checks a single write in that write's own WHERE clause, so that it is passed over and
  // the script goes on. Everywhere else the checks are statements of their own.
  bool has_inline_guards() const { return script_ && !group_->is_cycle(); }

  void Emit(StatementDraft& draft, uint64_t rows, const ForeignKeyEnd* broken = nullptr,
            bool lacks_parent = false) {
    out_.sql.push_back(draft.Take());
    out_.expectations.push_back({group_, rows, broken, lacks_parent});
  }

  // Begins a statement that gives a row, or stops a script, if the condition that follows holds.
  void BeginCheck(StatementDraft& draft) const {
    if (script_) draft << "INSERT" << dialect_.on_conflict << " INTO " << kGuardTable << " ";
    draft << "SELECT NULL" << kFromOneRow;
    if (script_) draft << CycleIsUnmoved() << " AND ";
  }

  static std::string CycleIsUnmoved() {
    return fmt::format("NOT EXISTS (SELECT 1 FROM {})", kMovedTable);
  }

  // Locks the rows of a cycle, and notes each that is not as it was seen.
  void AddCycleGuard() {
    StatementDraft reset(writer_, *group_->writes.front(), script_);
    Emit(reset << "DELETE FROM " << kMovedTable, 0);
    for (const RowWrite* write : group_->writes) {
      StatementDraft draft(writer_, *write, script_);
      const bool inserts = draft.before.empty();
      if (inserts && draft.table.key().empty()) continue;
      draft << "INSERT INTO " << kMovedTable << " SELECT 1" << kFromOneRow
            << (inserts ? "" : "NOT ") << "EXISTS (SELECT 1 FROM " << draft.table.writable.sql
            << " WHERE ";
      draft.AddGuard(inserts ? draft.after : draft.before, [&](size_t) { return !inserts; });
      Emit(draft << dialect_.for_update << ")", 0);
    }
  }

  void AddWrite(const RowWrite& write) {
    StatementDraft draft(writer_, write, script_);
    if (engine_checks_) AddCascadeChecks(draft);
    const bool replaces = draft.Replaces();
    const bool lenient = !dialect_.lenient.empty() && draft.WritesErrorValue();
    if (lenient) Emit(draft << dialect_.lenient, 0);
    if (draft.after.empty() || replaces) AddDelete(write, draft);
    if (draft.before.empty() || replaces) AddInsert(write, draft);
    if (write.kind() == RowWrite::Kind::kUpdate && !replaces) AddUpdate(write, draft);
    if (lenient) Emit(draft << dialect_.strict, 0);
  }

  // Checks that the engine would not cascade into any child. The parent is locked first, so that no
  // new child can come between the check and the write.
  void AddCascadeChecks(StatementDraft& draft) {
    bool locked = false;
    for (const ForeignKeyEnd& end : draft.table.children) {
      if (!end.key.cascades || !draft.Loses(end)) continue;
      if (!std::exchange(locked, true)) {
        draft << "SELECT 1 FROM " << draft.table.writable.sql << " WHERE ";
        draft.AddMatch(end, /*parent=*/true, draft.before);
        Emit(draft << dialect_.for_update, 1);
      }
      if (has_inline_guards()) continue;
      BeginCheck(draft);
      draft.AddExists(end, /*parent=*/false, draft.before, "");
      Emit(draft, 0, &end);
    }
  }

  void AddForeignKeyChecks(const RowWrite& write) {
    if (write.table->parents.empty() && write.table->children.empty()) return;
    StatementDraft draft(writer_, write, script_);
    for (const ForeignKeyEnd& end : draft.table.parents) {
      if (!draft.Needs(end)) continue;
      BeginCheck(draft);
      draft << "NOT ";
      draft.AddExists(end, /*parent=*/true, draft.after, dialect_.for_share);
      Emit(draft, 0, &end, /*lacks_parent=*/true);
    }
    for (const ForeignKeyEnd& end : draft.table.children) {
      if (!draft.Loses(end)) continue;
      BeginCheck(draft);
      draft.AddExists(end, /*parent=*/false, draft.before, dialect_.for_share);
      draft << " AND NOT ";
      draft.AddExists(end, /*parent=*/true, draft.before, "");
      Emit(draft, 0, &end);
    }
  }

  void AddInlineGuards(const RowWrite& write, StatementDraft& draft, bool adds_row,
                       bool removes_row) const {
    if (script_ && group_->is_cycle()) draft << " AND " << CycleIsUnmoved();
    if (!has_inline_guards()) return;
    for (const ForeignKeyEnd& end : draft.table.parents) {
      if (draft.Needs(end)) (draft << " AND ").AddExists(end, /*parent=*/true, draft.after, "");
    }
    for (const ForeignKeyEnd& end : draft.table.children) {
      if (!adds_row && draft.Loses(end))
        (draft << " AND NOT ").AddExists(end, /*parent=*/false, draft.before, "");
    }
    if (removes_row && draft.table.key().empty()) AddCount(draft << " AND ", draft.before, write);
  }

  static void AddCount(StatementDraft& draft, const Row& row, const RowWrite& write) {
    draft << "(SELECT n FROM (SELECT count(*) AS n FROM " << draft.table.writable.sql << " WHERE ";
    draft.AddGuard(row, [](size_t) { return true; });
    draft << ") copies) = " << std::to_string(write.copies);
  }

  void AddInsert(const RowWrite& write, StatementDraft& draft) {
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
      AddCount(draft, draft.after, write);
    } else {
      draft << "NOT EXISTS (SELECT 1 FROM " << draft.table.writable.sql << " WHERE ";
      draft.AddGuard(draft.after, [](size_t) { return false; });
      draft << ")";
    }
    AddInlineGuards(write, draft, /*adds_row=*/true, /*removes_row=*/false);
    Emit(draft, 1);
  }

  void AddUpdate(const RowWrite& write, StatementDraft& draft) {
    const auto writes = [&](size_t i) { return draft.before[i] != draft.after[i]; };
    draft << "UPDATE" << dialect_.on_conflict << " " << draft.table.writable.sql;
    const char* glue = " SET ";
    for (size_t i = 0; i < draft.after.size(); ++i) {
      const WritableColumn& column = draft.table.writable.columns[i];
      if (column.generated || draft.after[i].tag == kUnset || !(writes(i) || column.self_updating))
        continue;
      draft << std::exchange(glue, ", ") << writer_.Identifier(draft.table.columns()[i].name)
            << " = ";
      draft.AddValue(i, draft.after, column.assigned);
    }
    draft << " WHERE ";
    // The second step of a split write checks only the interim values, because the database may
    // have respelled the others that the first step wrote.
    draft.AddGuard(draft.before, [&](size_t i) { return !write.continues || writes(i); });
    AddInlineGuards(write, draft, /*adds_row=*/false, /*removes_row=*/false);
    Emit(draft, 1);
  }

  void AddDelete(const RowWrite& write, StatementDraft& draft) {
    const WritableTable& table = draft.table.writable;
    const bool by_row_id = draft.table.key().empty() && !table.row_id.empty();
    draft << "DELETE FROM " << table.sql << " WHERE ";
    if (by_row_id)
      draft << "(" << table.row_id << ") = (SELECT " << table.row_id << " FROM " << table.sql
            << " WHERE ";
    draft.AddGuard(draft.before, [](size_t) { return true; });
    AddInlineGuards(write, draft, /*adds_row=*/false, /*removes_row=*/true);
    if (draft.table.key().empty()) draft << (by_row_id ? " LIMIT 1)" : " LIMIT 1");
    Emit(draft, 1);
  }

  const Writer& writer_;
  const Dialect& dialect_;
  bool script_;
  // The engine itself enforces foreign keys in this transaction, and would also cascade.
  bool engine_checks_ = false;
  const WriteGroup* group_ = nullptr;
  Statements out_;
};

}  // namespace

bool CanShareTransaction(const WriteGroup& first, const WriteGroup& next) {
  return !first.is_cycle() && !next.is_cycle() && first.triggers_off() == next.triggers_off();
}

TransactionNeeds NeedsOf(const WriteGroup& first) {
  return {.triggers_off = first.triggers_off(), .deferred_constraints = first.is_cycle()};
}

Statements BoundStatements(const Writer& writer, std::span<const WriteGroup* const> groups) {
  return Composer(writer, /*script=*/false).Compose(groups);
}

Statements ScriptStatements(const Writer& writer, std::span<const WriteGroup* const> groups) {
  return Composer(writer, /*script=*/true).Compose(groups);
}

std::string Assertion(const Writer& writer, std::string_view condition) {
  return fmt::format("INSERT{} INTO {} SELECT NULL{}({}) IS NOT TRUE", writer.dialect().on_conflict,
                     kGuardTable, kFromOneRow, condition);
}

}  // namespace reckon::repair
