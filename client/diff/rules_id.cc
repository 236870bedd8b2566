#include "client/diff/rules_id.h"

#include "common/base/sha256.h"
#include "common/base/text.h"
#include "common/base/version.h"
#include "common/row/instants.h"
#include "common/source/file_options.h"

namespace reckon {

std::string RulesId(const DatabasePair::Plans& plans, const TableSpec& settings) {
  if (!plans[kSource].ok() || !plans[kTarget].ok()) return "";
  std::string schema_id = plans[kSource]->layout.schema().Id();
  const auto reads_keys_from_text = [](const absl::StatusOr<TablePlan>& plan) {
    return plan->layout.converts_key() || plan->table.options.against_file;
  };
  if (std::ranges::none_of(plans, reads_keys_from_text)) return schema_id;

  // Another release may read a spelling that this one leaves as text.
  ByteWriter rules;
  rules.Sized(Version());
  rules.Sized(schema_id);
  // A type that the user states reads more than one that is taken from the other side.
  for (const auto& [column, type] : settings.rules.types) {
    rules.Sized(column);
    rules.Sized(NameOf(type));
  }
  for (const auto& [column, unit] : settings.rules.epochs) {
    rules.Sized(column);
    rules.Sized(NameOf(unit));
  }
  for (const absl::StatusOr<TablePlan>& plan : plans)
    rules.Sized(plan->table.options.other_line_end);
  for (const ReadOptions& reading : settings.readings) {
    rules.Sized(reading.encoding);
    rules.Sized(reading.null_text);
    for (const std::string& setting : DialectSettings(reading)) rules.Sized(setting);
  }
  return Hex(BytesOf(Sha256().Add(rules.view()).Finish())).substr(0, schema_id.size());
}

}  // namespace reckon
