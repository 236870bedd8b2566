#include "common/source/mysql/stream/change_router.h"

#include <algorithm>

#include "common/base/text.h"
#include "common/source/mysql/stream/sql_lexer.h"
#include "common/source/mysql/stream/statement_text.h"

namespace reckon::mysql {
namespace {

// More are left only by commits that were not logged.
constexpr size_t kMaxPrepared = 100'000;

bool MayHaveChanged(const Field& before, const Field& after) {
  return after.state != Field::State::kAbsent &&
         (after.state != before.state || after.bytes != before.bytes);
}

// Empty if the statement gives no reason for doubt. What it does to a table that it does not name
// shows in that table's count of writes.
std::string DoubtFrom(const LoggedStatement& statement, const WatchedTable& table) {
  using enum LoggedStatement::Kind;
  const auto names = [&](const LoggedTable& each) { return MayName(statement, each.name); };
  switch (statement.kind) {
    case kUnknown:
      return std::string(statement.text);
    case kPartialRollback:
      return "";
    case kDefinition:
      // CREATE often names another table than its own. Where it replaces one, the catalog shows it.
      return !SqlLexer(statement.text).Accept("CREATE") && names(table.keys.table())
                 ? "a logged statement may have altered or emptied it"
                 : "";
    case kWrite:
      break;
  }
  return names(table.keys.table()) ||
                 std::ranges::any_of(table.parents, names, &WatchedParent::table)
             ? "a write was logged as a statement, which names no rows"
             : "";
}

}  // namespace

void ChangeRouter::SetTables(Tables tables) {
  readers_.clear();
  routes_.clear();
  for (size_t i = 0; i < tables.size(); ++i) {
    readers_.push_back(tables[i]->keys);
    routes_[tables[i]->keys.table().name.name].push_back({i});
    for (const WatchedParent& parent : tables[i]->parents)
      routes_[parent.table.name.name].push_back({i, &parent});
  }
  tables_ = std::make_shared<Tables>(std::move(tables));
}

void ChangeRouter::ForEachRoute(const TableMap& written, bool is_xa, ChangeSink& sink,
                                absl::FunctionRef<void(const Route&, Effect&)> add) {
  const auto routes = routes_.find(written.name);
  if (routes == routes_.end()) return;
  for (const Route& route : routes->second) {
    if (!(route.parent != nullptr ? route.parent->table : readers_[route.table].table())
             .Is(written))
      continue;
    Effect immediate;
    add(route, is_xa ? current_.effects[route.table] : immediate);
    Pass(route.table, immediate, sink);
  }
}

void ChangeRouter::Add(const WriteLock& lock, ChangeSink& sink) {
  ForEachRoute(*lock.table, lock.is_xa, sink, [&](const Route& route, Effect& effect) {
    if ((*tables_)[route.table]->counts_locks) ++effect.writes.locks;
  });
}

void ChangeRouter::Add(const Rows& rows, ChangeSink& sink) {
  ForEachRoute(*rows.table, rows.is_xa, sink, [&](const Route& route, Effect& effect) {
    route.parent != nullptr ? AddParentRows(*route.parent, rows, effect)
                            : AddOwnRows(route.table, rows, effect, sink);
  });
}

void ChangeRouter::AddOwnRows(size_t table, const Rows& rows, Effect& effect, ChangeSink& sink) {
  const auto touch = [&](std::string_view key) {
    if (!key.empty()) rows.is_xa ? Hold(key, effect) : sink.Touch(table, key);
  };
  const absl::Status read = readers_[table].Read(rows, [&](const RowChange& change) {
    touch(change.key_before);
    if (change.key_after != change.key_before) touch(change.key_after);
    ++effect.writes.rows;
    return absl::OkStatus();
  });
  if (!read.ok()) effect.doubt = MessageOf(read);
}

void ChangeRouter::AddParentRows(const WatchedParent& parent, const Rows& rows, Effect& effect) {
  bool cascades = rows.operation == Operation::kDelete && parent.on_delete;
  if (rows.operation == Operation::kUpdate && !parent.on_update.empty()) {
    const auto look = [&](const RowImages& images) {
      for (const size_t column : parent.on_update)
        cascades = cascades || MayHaveChanged(images.before[column], images.after[column]);
      effect.writes.rows += cascades ? 0 : 1;
      return absl::OkStatus();
    };
    if (!parent.table.Fits(*rows.table) || !splitter_.Split(rows, look).ok()) cascades = true;
  }
  if (cascades) {
    effect.doubt = fmt::format("a write to {} may have cascaded, and cascades are not logged",
                               Inert(parent.table.name.sql()));
  }
}

void ChangeRouter::Hold(std::string_view key, Effect& effect) {
  const size_t bytes = VarintBytes(key.size()) + key.size();
  if (held_bytes_ + bytes > kMaxHeldBytes) {
    effect.doubt = "an XA transaction wrote too many rows to keep their keys until its commit";
    return;
  }
  effect.keys.Sized(key);
  current_.bytes += bytes;
  held_bytes_ += bytes;
}

void ChangeRouter::Add(const LoggedStatement& statement, ChangeSink& sink) {
  for (size_t i = 0; i < tables_->size(); ++i)
    Pass(i, {.doubt = DoubtFrom(statement, *(*tables_)[i])}, sink);
}

void ChangeRouter::Add(const End& end, ChangeSink& sink) {
  if (end.xid.empty() && current_.effects.empty()) return;
  Held held = std::exchange(current_, {});
  held.tables = tables_;
  if (const auto earlier = prepared_.extract(end.xid)) {
    // An id that is prepared again was decided in a way that was not logged. Its writes then stay
    // unexplained.
    if (end.outcome == End::Outcome::kPrepared) {
      held_bytes_ -= earlier.mapped().bytes;
    } else {
      held = std::move(earlier.mapped());
    }
  } else if (!end.xid.empty() && end.outcome != End::Outcome::kPrepared) {
    held.tables = std::make_shared<Tables>();
  }
  if (end.outcome == End::Outcome::kPrepared && prepared_.size() < kMaxPrepared) {
    prepared_.emplace(end.xid, std::move(held));
    return;
  }
  held_bytes_ -= held.bytes;
  if (end.outcome != End::Outcome::kPrepared)
    Release(held, end.outcome == End::Outcome::kCommitted, sink);
}

void ChangeRouter::Release(const Held& held, bool is_committed, ChangeSink& sink) {
  for (size_t table = 0; table < tables_->size(); ++table) {
    const size_t then =
        held.tables == tables_
            ? table
            : std::ranges::find(*held.tables, (*tables_)[table]) - held.tables->begin();
    if (then == held.tables->size() && is_committed)
      sink.Doubt(table, "an XA transaction committed whose rows were logged too long before");
    const auto found = held.effects.find(then);
    if (found == held.effects.end()) continue;
    const Effect& effect = found->second;
    for (ByteReader keys(effect.keys.view()); is_committed && !keys.empty();)
      sink.Touch(table, keys.Sized());
    Pass(table, effect, sink);
  }
}

void ChangeRouter::Pass(size_t table, const Effect& effect, ChangeSink& sink) {
  if (effect.writes != Writes()) sink.CountWrites(table, effect.writes);
  if (!effect.doubt.empty()) sink.Doubt(table, effect.doubt);
}

}  // namespace reckon::mysql
