#include "common/table/stop_diagnosis.h"

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <numeric>

#include "common/base/text.h"
#include "common/base/units.h"
#include "common/protocol/fate.h"
#include "common/protocol/limits.h"
#include "common/source/applier_log.h"
#include "common/table/unique_index_lookup.h"

namespace reckon {
namespace {

using Kind = LoggedChange::Kind;
using UniqueKey = v1::Diagnose::UniqueKey;

// Leaves room for the framing of each change, and for the one that passes the limit.
constexpr size_t kMaxChangeBytes = kMaxDiagnosisBytes / 2;
// MySQL's limit. With keys of the greatest size, one change then takes 4 MiB.
constexpr size_t kMaxUniqueKeys = 64;

// The stored values at these places, each from `values` or else from `kept`. Empty if one is
// unknown.
template <typename Places>
std::string Gather(const Places& places, const LoggedChange::Values& values,
                   const LoggedChange::Values& kept = {}) {
  std::string gathered;
  for (const size_t place : places) {
    const auto& image = place < values.size() && values[place] ? values : kept;
    if (place >= image.size() || !image[place]) return "";
    gathered += *image[place];
  }
  return gathered;
}

// Empty if the values are too long to be worth sending.
std::string WithGaps(const LoggedChange::Values& values) {
  ByteWriter row;
  for (const std::optional<std::string>& value : values)
    value ? row.Raw(*value) : WriteValue({kUnknownValue, {}}, row);
  return row.size() > kMaxFrameBytes ? "" : std::string(row.view());
}

class Diagnostician {
 public:
  Diagnostician(Database& database, ApplierLog& log, const TablePlan& plan, bool share_values,
                const std::stop_token& stop)
      : database_(database),
        log_(log),
        plan_(plan),
        layout_(plan.layout),
        share_values_(share_values),
        stop_(stop),
        key_places_(layout_.key_width()) {
    std::iota(key_places_.begin(), key_places_.end(), 0);
  }

  absl::StatusOr<v1::Diagnosis> DescribeApplier(const std::string& name) {
    v1::Diagnosis answer;
    v1::ApplierDetail& detail = *answer.mutable_applier();
    ASSIGN_OR_RETURN(detail, log_.InspectApplier(plan_.table.name, name, share_values_, stop_));
    const bool may_block =
        detail.may_have_stray_row() || detail.may_lack_row() || detail.may_lack_parent_row();
    if (!may_block || !detail.obstacle().empty()) return answer;
    // The applier finds rows by the table's own key, and wherever they are.
    const auto key = std::span(layout_.read_order()).first(layout_.key_width());
    if (!IsWholeTable() || key.empty() || !std::ranges::is_permutation(key, layout_.table().key)) {
      detail.set_obstacle(
          "a row that blocks it is named only if the whole table is compared by its own key");
      return answer;
    }
    ASSIGN_OR_RETURN(const std::vector<UniqueKey> unique_keys, ListUniqueKeys());
    answer.mutable_unique_keys()->Add(unique_keys.begin(), unique_keys.end());
    if (!KeepKeyUnique(unique_keys))
      detail.set_obstacle("a row that blocks it is not named, since the key is deferrable");
    return answer;
  }

  absl::StatusOr<v1::Diagnosis> ListStoppedChanges(
      const v1::Diagnose::GetStoppedChanges& question) {
    if (std::cmp_greater(question.unique_keys_size(), kMaxUniqueKeys))
      return Fail(Reason::kLimitExceeded, "the table has more than {} unique indexes",
                  kMaxUniqueKeys);
    const bool gives_old_rows = share_values_ && question.applier().may_lack_row();
    size_t width = gives_old_rows ? layout_.read_order().size() : layout_.key_width();
    for (const UniqueKey& unique_key : question.unique_keys()) {
      if (MayShow(unique_key))
        width = std::max<size_t>(width, std::ranges::max(unique_key.places()) + 1);
    }
    v1::Diagnosis answer;
    size_t bytes = 0;
    const auto add = [&](const LoggedChange& logged, const std::string& old_key,
                         const std::string& new_key) -> BacklogGap {
      if (std::cmp_equal(answer.changes_size(), kMaxStoppedChanges) || bytes > kMaxChangeBytes) {
        return fmt::format("only the first {} changes of the stopped transaction were replayed",
                           FormatCount(answer.changes_size()));
      }
      v1::Diagnosis::Change& change = *answer.add_changes();
      change.set_old_key(old_key);
      change.set_new_key(new_key);
      change.set_is_reference(logged.kind == Kind::kReference);
      change.set_begins_transaction(logged.begins_transaction);
      if (gives_old_rows && bytes < kMaxChangeBytes / 2)
        change.set_old_row(WithGaps(logged.before));
      for (const UniqueKey& unique_key : question.unique_keys()) {
        const std::string values = new_key.empty() || !MayShow(unique_key)
                                       ? ""
                                       : Gather(unique_key.places(), logged.after, logged.before);
        const bool can_collide =
            values.size() <= kMaxKeyBytes &&
            std::ranges::count(SplitValues(values), Tag::kNull, &Value::tag) == 0;
        change.add_unique_values(can_collide ? values : "");
      }
      bytes += change.ByteSizeLong();
      return "";
    };
    ASSIGN_OR_RETURN(*answer.mutable_gap(),
                     ReadBacklog(question.applier(), width, /*only_stopped=*/true, add));
    if (answer.changes().empty()) return answer;
    // Otherwise the source may rightly have held two rows with one key, and neither is stray.
    ASSIGN_OR_RETURN(const std::vector<UniqueKey> own_keys, ListUniqueKeys());
    if (!KeepKeyUnique(own_keys)) {
      answer.clear_changes();
      answer.set_gap("no index keeps the key unique on the source, or it is deferrable");
    }
    return answer;
  }

  absl::StatusOr<v1::Diagnosis> FindFates(const v1::Diagnose::GetFates& question) {
    absl::flat_hash_map<uint64_t, Fate> fates;
    for (const uint64_t hash : question.key_hashes()) fates.emplace(hash, Fate::kUntouched);
    // A change that may have been applied cannot begin a row's fate. It only puts the row in doubt.
    absl::flat_hash_set<uint64_t> doubted;
    const auto fate_to_advance = [&](const std::string& key, const LoggedChange& change) -> Fate* {
      const auto row = fates.find(HashOfKey(key));
      if (row == fates.end()) return nullptr;
      if (!change.may_be_applied || row->second != Fate::kUntouched) return &row->second;
      doubted.insert(row->first);
      return nullptr;
    };
    const auto fold = [&](const LoggedChange& change, const std::string& old_key,
                          const std::string& new_key) -> BacklogGap {
      if (change.kind == Kind::kReference) return "";
      if (Fate* const fate = fate_to_advance(old_key, change)) {
        *fate = AfterChange(*fate, {.leaves_key = new_key != old_key,
                                    .replaces = new_key.empty() || change.is_whole,
                                    .edits_in_place = change.edits_in_place});
      }
      if (Fate* const fate = fate_to_advance(new_key, change)) *fate = AfterCreation(*fate);
      return "";
    };
    v1::Diagnosis answer;
    ASSIGN_OR_RETURN(*answer.mutable_gap(), ReadBacklog(question.applier(), layout_.key_width(),
                                                        /*only_stopped=*/false, fold));
    for (const uint64_t hash : question.key_hashes()) {
      const bool is_in_doubt = fates[hash] == Fate::kUntouched && doubted.contains(hash);
      answer.mutable_fates()->push_back(
          static_cast<char>(is_in_doubt ? Fate::kDependent : fates[hash]));
    }
    return answer;
  }

  absl::StatusOr<v1::Diagnosis> FindHolders(const v1::Diagnose::GetHolders& question) {
    const auto& places = question.unique_key().places();
    ASSIGN_OR_RETURN(const std::vector<UniqueKey> unique_keys, ListUniqueKeys());
    const auto is_asked = [&](const UniqueKey& each) {
      return std::ranges::equal(each.places(), places);
    };
    if (!MayShow(question.unique_key()) || std::ranges::none_of(unique_keys, is_asked))
      return Fail(Reason::kSchemaChanged, "the table has no such unique index to be searched");
    std::vector<size_t> columns;
    for (const size_t place : places) columns.push_back(layout_.read_order()[place]);
    const std::vector<std::string_view> values(question.values().begin(), question.values().end());
    ASSIGN_OR_RETURN(const std::vector<std::string> holders,
                     LookUpByUniqueIndex(database_, plan_, columns, values, stop_));
    v1::Diagnosis answer;
    for (const std::string& stored_key : holders) {
      ASSIGN_OR_RETURN(*answer.add_holders(), Canonical(stored_key));
    }
    return answer;
  }

 private:
  using KeyedVisitor = absl::FunctionRef<BacklogGap(const LoggedChange&, const std::string& old_key,
                                                    const std::string& new_key)>;

  // Otherwise what the comparison sees may change with writes that the log shows under other names.
  bool IsWholeTable() const {
    const TableView& view = plan_.table;
    return (view.name.is_user_table || view.name.is_partition) && view.options.filter.empty() &&
           !view.is_query();
  }

  bool MayShow(const UniqueKey& unique_key) const {
    const size_t shown = share_values_ ? layout_.read_order().size() : layout_.key_width();
    return !unique_key.places().empty() &&
           std::ranges::all_of(unique_key.places(),
                               [shown](size_t place) { return place < shown; });
  }

  bool KeepKeyUnique(std::span<const UniqueKey> unique_keys) const {
    return std::ranges::any_of(unique_keys, [this](const UniqueKey& each) {
      return std::ranges::max(each.places()) < layout_.key_width();
    });
  }

  // Those whose columns are all compared.
  absl::StatusOr<std::vector<UniqueKey>> ListUniqueKeys() {
    ASSIGN_OR_RETURN(const auto indexes, log_.ListUniqueKeys(plan_.table.name, stop_));
    const std::vector<size_t>& order = layout_.read_order();
    std::vector<UniqueKey> unique_keys;
    for (const std::vector<std::string>& names : indexes) {
      UniqueKey unique_key;
      for (const std::string& name : names) {
        const auto column = std::ranges::find(order, layout_.table().Find(name).value_or(SIZE_MAX));
        if (column != order.end())
          unique_key.add_places(static_cast<uint32_t>(column - order.begin()));
      }
      if (std::cmp_equal(unique_key.places_size(), names.size()))
        unique_keys.push_back(std::move(unique_key));
    }
    return unique_keys;
  }

  absl::StatusOr<std::string> Canonical(const std::string& stored_key) const {
    if (stored_key.empty() || !layout_.converts_key()) return stored_key;
    ByteWriter key;
    size_t place = 0;
    for (const Value value : SplitValues(stored_key))
      RETURN_IF_ERROR(layout_.ConvertValue(place++, value, key));
    return std::string(key.view());
  }

  // Visits the changes with their canonical keys, and their values at the first `width` places.
  absl::StatusOr<BacklogGap> ReadBacklog(const v1::ApplierDetail& applier, size_t width,
                                         bool only_stopped, KeyedVisitor visit) {
    if (!IsWholeTable()) return "the table is compared through a filter, a query or a view";
    const auto with_keys = [&](const LoggedChange& change) -> BacklogGap {
      const bool has_old = change.kind != Kind::kInsert && change.kind != Kind::kElsewhere;
      const bool has_new = change.kind == Kind::kInsert || change.kind == Kind::kUpdate;
      const auto old_key = Canonical(has_old ? Gather(key_places_, change.before) : "");
      const auto new_key =
          Canonical(has_new ? Gather(key_places_, change.after, change.before) : "");
      if (!old_key.ok() || !new_key.ok() || old_key->empty() == has_old ||
          new_key->empty() == has_new)
        return "the log does not give the key of each row that it changes";
      return visit(change, *old_key, *new_key);
    };
    const auto columns = std::span(layout_.read_order()).first(width);
    ASSIGN_OR_RETURN(const BacklogGap gap,
                     log_.ReadBacklog({plan_.table.name, layout_, applier, columns, only_stopped},
                                      with_keys, stop_));
    return ValidUtf8(gap);
  }

  Database& database_;
  ApplierLog& log_;
  const TablePlan& plan_;
  const Layout& layout_;
  bool share_values_;
  const std::stop_token& stop_;
  std::vector<size_t> key_places_;
};

}  // namespace

absl::StatusOr<v1::Diagnosis> DiagnoseStop(Database& database, const TablePlan& plan,
                                           const v1::Diagnose& question, bool share_values,
                                           const std::stop_token& stop) {
  ApplierLog* const log = database.applier_log();
  if (log == nullptr) return Fail(Reason::kNotFound, "it has no log of replication");
  Diagnostician diagnostician(database, *log, plan, share_values, stop);
  if (question.has_stopped_changes())
    return diagnostician.ListStoppedChanges(question.stopped_changes());
  if (question.has_fates()) return diagnostician.FindFates(question.fates());
  if (question.has_holders()) return diagnostician.FindHolders(question.holders());
  return diagnostician.DescribeApplier(question.applier());
}

}  // namespace reckon
