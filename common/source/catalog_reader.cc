#include "common/source/catalog_reader.h"

#include <algorithm>

#include "common/base/text.h"

namespace reckon {
namespace {

const TableName* Find(const CatalogScope& scope, std::string_view schema, std::string_view name) {
  const auto found = std::ranges::find_if(scope.tables, [&](const TableName& table) {
    return table.name == name && table.schema == schema;
  });
  return found == scope.tables.end() ? nullptr : &*found;
}

}  // namespace

std::string CatalogScope::LabelOf(std::string_view schema, std::string_view name) const {
  const TableName* const table = Find(*this, schema, name);
  return ValidUtf8(table != nullptr ? table->label() : std::string(name));
}

bool CatalogScope::Has(std::string_view schema, std::string_view name) const {
  return Find(*this, schema, name) != nullptr;
}

v1::Definition& AddDefinition(const DefinitionName& name, std::string_view text,
                              std::string canonical, v1::Catalog& catalog) {
  v1::Definition& definition = *catalog.add_definitions();
  definition.set_kind(std::string(name.kind));
  definition.set_name(ValidUtf8(name.name));
  definition.set_table(ValidUtf8(name.table));
  definition.set_text(ValidUtf8(text));
  definition.set_canonical(std::move(canonical));
  return definition;
}

void AddHidden(std::string_view kind, std::string_view table, std::string_view why,
               v1::Catalog& catalog) {
  v1::HiddenDefinitions& hidden = *catalog.add_hidden();
  hidden.set_kind(std::string(kind));
  hidden.set_table(ValidUtf8(table));
  hidden.set_why(ValidUtf8(why));
}

}  // namespace reckon
