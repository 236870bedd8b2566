#include "common/protocol/header.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "common/base/text.h"
#include "common/protocol/limits.h"
#include "common/row/conversion.h"
#include "common/row/value.h"

namespace reckon {
namespace {

struct NamedSchema {
  std::string_view role;
  Schema schema;
  std::vector<std::string> names = schema.MatchNames();

  const Column* ColumnNamed(const std::string& match_name) const {
    const auto found = std::ranges::find(names, match_name);
    return found == names.end() ? nullptr : &schema.columns[found - names.begin()];
  }

  std::set<std::string> KeySet() const {
    std::set<std::string> key;
    for (const size_t column : schema.key) key.insert(names[column]);
    return key;
  }

  std::string KeyText() const {
    std::vector<std::string> quoted = schema.KeyNames();
    for (std::string& name : quoted) name = Quoted(name);
    return quoted.empty() ? "none" : fmt::format("[{}]", fmt::join(quoted, ", "));
  }
};

// Finds what makes two schema ids differ, and what the user can do about it.
class SchemaComparison {
 public:
  SchemaComparison(std::string dataset, Schema source, Schema target)
      : dataset_(std::move(dataset)),
        source_{"source", std::move(source)},
        target_{"target", std::move(target)} {}

  absl::Status Explain() const {
    RETURN_IF_ERROR(CheckPresence(source_, target_));
    RETURN_IF_ERROR(CheckPresence(target_, source_));
    RETURN_IF_ERROR(CheckTypes());
    if (source_.KeySet() == target_.KeySet()) return absl::OkStatus();
    const bool adopt_target = source_.schema.key.empty();
    return Fail(Reason::kIncompatible, "the key is {} on the source and {} on the target; {}",
                source_.KeyText(), target_.KeyText(),
                AddLine(adopt_target ? source_ : target_,
                        "key = " + (adopt_target ? target_ : source_).KeyText()));
  }

 private:
  std::string AddLine(const NamedSchema& side, const std::string& line) const {
    return fmt::format("under [datasets.{}] on the {}, add: {}", dataset_, side.role, line);
  }

  absl::Status CheckPresence(const NamedSchema& having, const NamedSchema& lacking) const {
    std::vector<std::string> alone;
    for (const std::string& name : having.names) {
      if (lacking.ColumnNamed(name) == nullptr) {
        alone.push_back(Quoted(having.ColumnNamed(name)->name));
      }
    }
    if (alone.empty()) return absl::OkStatus();
    const std::string list = fmt::format("{}", fmt::join(alone, ", "));
    return Fail(Reason::kIncompatible,
                "the {} has {} {} and the {} does not; to compare the rest, {}", having.role,
                alone.size() == 1 ? "column" : "columns", list, lacking.role,
                dataset_.empty() ? "use --exclude" : AddLine(having, "exclude = [" + list + "]"));
  }

  absl::Status CheckTypes() const {
    for (const std::string& name : source_.names) {
      const Column& source = *source_.ColumnNamed(name);
      const Column& target = *target_.ColumnNamed(name);
      if (source.type == target.type) continue;
      return Fail(Reason::kIncompatible, "column {} is {} on the source and {} on the target; {}",
                  Quoted(source.name), StoredAs(source), StoredAs(target), WayOut(source, target));
    }
    return absl::OkStatus();
  }

  std::string WayOut(const Column& source, const Column& target) const {
    const std::optional<Type> type = CommonType(source, target);
    if (const NamedSchema* const counting = SideThatCountsTime(source, target)) {
      const std::string& name = (counting == &source_ ? source : target).name;
      return "if the number counts from 1970, " +
             (dataset_.empty()
                  ? fmt::format("give --epoch {}=s, ms or us, or leave it out with --exclude",
                                Inert(name))
                  : AddLine(*counting, fmt::format("epoch = {{ {} = \"ms\" }}, or \"s\" or \"us\"",
                                                   Quoted(name))));
    }
    if (dataset_.empty()) {
      return (type ? fmt::format("give both one type with --type {}={}, or ", Inert(source.name),
                                 NameOf(*type))
                   : "") +
             "leave it out with --exclude";
    }
    if (!type) return "leave it out with `exclude`";
    const bool on_source = source.type != *type;
    if (on_source && target.type != *type) {
      return fmt::format("under [datasets.{}] on both sides, add: types = {{ {} = \"{}\" }}",
                         dataset_, Quoted(source.name), NameOf(*type));
    }
    const NamedSchema& side = on_source ? source_ : target_;
    const bool loses_zeros =
        *type == Type{Kind::kNumber} && (on_source ? source : target).is_declared_text();
    return (loses_zeros ? "if leading zeros do not count in it, then " : "") +
           AddLine(side, fmt::format("types = {{ {} }}", fmt::join(TypesToState(side), ", ")));
  }

  // The side that has a number where the other has a timestamp, if any.
  const NamedSchema* SideThatCountsTime(const Column& source, const Column& target) const {
    const auto counts = [](const Column& one, const Column& other) {
      return one.type == Type{Kind::kNumber} && other.type == Type{Kind::kTimestamp};
    };
    return counts(source, target) ? &source_ : counts(target, source) ? &target_ : nullptr;
  }

  // For every column that this side has to convert.
  std::vector<std::string> TypesToState(const NamedSchema& side) const {
    std::vector<std::string> settings;
    for (const std::string& name : source_.names) {
      const Column& source = *source_.ColumnNamed(name);
      const Column& target = *target_.ColumnNamed(name);
      const Column& own = *side.ColumnNamed(name);
      const std::optional<Type> type = CommonType(source, target);
      if (source.type != target.type && type && own.type != *type)
        settings.push_back(fmt::format("{} = \"{}\"", Quoted(own.name), NameOf(*type)));
    }
    return settings;
  }

  std::string dataset_;
  NamedSchema source_;
  NamedSchema target_;
};

template <typename T>
absl::Status CheckField(std::string_view field, const T& source, const T& target) {
  if (source == target) return absl::OkStatus();
  return Fail(Reason::kIncompatible, "the {} is {} on the source and {} on the target", field,
              source, target);
}

}  // namespace

v1::Header MakeHeader(const Identity& identity) {
  v1::Header header;
  header.set_dataset(identity.dataset);
  header.set_schema_id(identity.schema.Id());
  header.set_canonical_version(kCanonicalVersion);
  header.set_key_encoding(kKeyEncodingVersion);
  header.set_hash_algorithms(fmt::format("{}+xxh3", identity.hasher.algorithm_name()));
  header.set_partition_version(kPartitionVersion);
  header.set_bucket_count(kBucketCount);
  header.set_seed_id(identity.hasher.SeedId());
  for (const Column& column : identity.schema.columns) {
    v1::Header::Column& described = *header.add_columns();
    described.set_name(ValidUtf8(column.name));
    described.set_type(NameOf(column.type));
    described.set_form(std::string(NameOf(column.form)));
    described.set_converted_from(column.converted_from);
  }
  for (const size_t column : identity.schema.key) header.add_key(static_cast<uint32_t>(column));
  header.set_instance(identity.instance);
  header.set_rules(identity.schema.rules);
  header.set_write_mark(identity.write_mark);
  header.set_shares_values(identity.shares_values);
  header.set_revision(kProtocolRevision);
  return header;
}

absl::StatusOr<Schema> SchemaOf(const v1::Header& header) {
  if (std::cmp_greater(header.columns_size(), kMaxHeaderColumns))
    return Fail(Reason::kProtocolError, "a header has more than {} columns", kMaxHeaderColumns);
  Schema schema{.rules = header.rules()};
  for (const v1::Header::Column& column : header.columns()) {
    const std::optional<Type> type = TypeNamed(column.type());
    if (!type) {
      return Fail(Reason::kProtocolError, "column {} has the unknown type {}",
                  Quoted(column.name()), Quoted(column.type()));
    }
    schema.columns.push_back(
        {.name = column.name(), .type = *type, .form = FormNamed(column.form())});
  }
  for (const uint32_t column : header.key()) {
    if (column >= schema.columns.size() || std::ranges::count(schema.key, column) > 0) {
      return Fail(Reason::kProtocolError, "a header's key does not fit its columns");
    }
    schema.key.push_back(column);
  }
  return schema;
}

std::vector<v1::Conversion> ConversionsIn(const v1::Header& header, std::string_view side) {
  std::vector<v1::Conversion> conversions;
  for (const v1::Header::Column& column : header.columns()) {
    if (column.converted_from().empty()) continue;
    v1::Conversion& conversion = conversions.emplace_back();
    conversion.set_column(column.name());
    conversion.set_side(std::string(side));
    conversion.set_from(column.converted_from());
    // Text is read as text only in order to drop its padding.
    const bool is_padded = column.converted_from() == column.type();
    conversion.set_to(is_padded ? column.form() : column.type());
  }
  return conversions;
}

absl::Status CheckHeaders(const v1::Header& source, const v1::Header& target) {
  RETURN_IF_ERROR(CheckField("dataset", source.dataset(), target.dataset()));
  RETURN_IF_ERROR(CheckField("canonicalization version", source.canonical_version(),
                             target.canonical_version()));
  RETURN_IF_ERROR(CheckField("key encoding", source.key_encoding(), target.key_encoding()));
  RETURN_IF_ERROR(
      CheckField("set of hash algorithms", source.hash_algorithms(), target.hash_algorithms()));
  RETURN_IF_ERROR(
      CheckField("partition version", source.partition_version(), target.partition_version()));
  RETURN_IF_ERROR(CheckField("bucket count", source.bucket_count(), target.bucket_count()));
  RETURN_IF_ERROR(CheckField("seed id", source.seed_id(), target.seed_id()));
  RETURN_IF_ERROR(
      CheckField("set of rules for values", Quoted(source.rules()), Quoted(target.rules())));
  if (source.schema_id() == target.schema_id()) {
    // Reports are laid out by the source's columns, so the id alone is not taken at its word.
    RETURN_IF_ERROR(CheckField("number of columns", source.columns_size(), target.columns_size()));
    return CheckField("number of key columns", source.key_size(), target.key_size());
  }
  ASSIGN_OR_RETURN(Schema source_schema, SchemaOf(source));
  ASSIGN_OR_RETURN(Schema target_schema, SchemaOf(target));
  RETURN_IF_ERROR(
      SchemaComparison(source.dataset(), std::move(source_schema), std::move(target_schema))
          .Explain());
  return CheckField("schema id", source.schema_id(), target.schema_id());
}

absl::Status CheckDistinctDaemons(std::span<const v1::Header> source,
                                  std::span<const v1::Header> target) {
  std::vector<uint64_t> instances;
  for (const std::span<const v1::Header> side : {source, target}) {
    for (const v1::Header& header : side) instances.push_back(header.instance());
  }
  std::erase(instances, 0);
  std::ranges::sort(instances);
  if (std::ranges::adjacent_find(instances) == instances.end()) return absl::OkStatus();
  return Fail(Reason::kBadInput,
              "two addresses lead to the same daemon, which would be compared with itself");
}

}  // namespace reckon
