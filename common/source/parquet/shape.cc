#include "common/source/parquet/shape.h"

#include <algorithm>
#include <memory>
#include <optional>

#include "common/row/value.h"

namespace reckon::parquet {
namespace {

using Sort = Leaf::Sort;

// Nothing for a nested type, or an unknown one.
std::optional<Column> ScalarColumn(const Shape& shape) {
  const auto plain = [](Kind kind) { return Column{.type = {kind}}; };
  const Column zoneless{.type = {Kind::kTimestamp}, .zoneless = true};
  switch (shape.sort) {
    // Of all forms, this one compares with every other.
    case Sort::kNull:
      return Column{.form = Form::kJsonMember};
    case Sort::kJson:
      return plain(Kind::kJson);
    case Sort::kDuration:
      return plain(Kind::kInterval);
    case Sort::kLocalNanos:
      return zoneless;
    // Spark and Hive write instants as INT96.
    case Sort::kInt96:
    case Sort::kUtcNanos:
      return plain(Kind::kTimestamp);
    case Sort::kTimeNanos:
      return plain(Kind::kTime);
    case Sort::kWideDecimal:
      return plain(Kind::kNumber);
    case Sort::kOther:
      break;
  }
  using enum DuckType;
  if ((shape.type >= kBoolean && shape.type <= kDouble) || shape.type == kInt128)
    return plain(Kind::kNumber);
  switch (shape.type) {
    case kTimestamp:
      return zoneless;
    case kTimestampWithZone:
      return plain(Kind::kTimestamp);
    case kDate:
      return plain(Kind::kDate);
    case kTime:
    case kTimeWithZone:
      return plain(Kind::kTime);
    case kInterval:
      return plain(Kind::kInterval);
    case kUuid:
      return plain(Kind::kUuid);
    case kBlob:
      return plain(Kind::kBytes);
    case kText:
      return Column{.form = Form::kDeclared};
    default:
      return std::nullopt;
  }
}

}  // namespace

Shape Shape::Of(const Library& library, Handle type, std::span<const Leaf>& leaves) {
  Shape shape{library.type_id(type)};
  const auto add_child = [&](Handle child) -> Shape& {
    return shape.children.emplace_back(
        Of(library, Owned(library.destroy_type, child).get(), leaves));
  };
  if (shape.type == DuckType::kList || shape.type == DuckType::kMap) {
    add_child(library.list_child_type(type));
  } else if (shape.type == DuckType::kStruct) {
    for (uint64_t i = 0; i < library.struct_child_count(type); ++i) {
      const std::unique_ptr<char, void (*)(void*)> member(library.struct_child_name(type, i),
                                                          library.free);
      add_child(library.struct_child_type(type, i)).name = member.get();
    }
  } else if (!leaves.empty()) {
    shape.sort = leaves.front().sort;
    shape.scale = leaves.front().scale;
    leaves = leaves.subspan(1);
  }
  shape.is_integer = shape.sort == Sort::kOther &&
                     (shape.type == DuckType::kInt32 || shape.type == DuckType::kInt64);
  if (shape.type == DuckType::kDecimal) {
    shape.type = library.decimal_storage(type);
    shape.scale = library.decimal_scale(type);
  }
  return shape;
}

Column Shape::ColumnNamed(const std::string& column_name) const {
  const Shape* item = this;
  for (int depth = 0; item->type == DuckType::kList && depth < kMaxArrayDimensions; ++depth)
    item = &item->children.front();
  const std::optional<Column> scalar = ScalarColumn(*item);
  Column column = scalar.value_or(Column{.type = {Kind::kJson}});
  column.type.array = scalar && item != this;
  column.name = column_name;
  return column;
}

bool Shape::IsKnown() const {
  if (!children.empty()) return std::ranges::all_of(children, &Shape::IsKnown);
  // A damaged footer could otherwise have values read at the wrong width.
  if (sort == Sort::kJson) return type == DuckType::kText;
  if (sort == Sort::kDuration) return type == DuckType::kInt64;
  if (sort == Sort::kInt96 || sort == Sort::kWideDecimal) return type == DuckType::kBlob;
  if (sort >= Sort::kLocalNanos)
    return type == DuckType::kInt64 || type == DuckType::kTimestampNanos;
  return ScalarColumn(*this).has_value();
}

bool Shape::NeedsPlainTypes() const {
  return (sort >= Sort::kLocalNanos && type != DuckType::kTimestampNanos) ||
         std::ranges::any_of(children, &Shape::NeedsPlainTypes);
}

}  // namespace reckon::parquet
