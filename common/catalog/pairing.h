// Finds which of one side's definitions stands for which of the other's. No I/O.
#pragma once

#include <absl/functional/function_ref.h>

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "common/catalog/findings.h"
#include "common/source/role.h"
#include "reckon/v1/catalog.pb.h"

namespace reckon {

// Pairs in rounds, from the surest likeness to the loosest. What is left over is missing or extra.
// The catalogs must outlive it.
class Pairing {
 public:
  using Key = std::optional<std::vector<std::string>>;
  using Visitor =
      absl::FunctionRef<void(const v1::Definition& source, const v1::Definition& target)>;

  Pairing(const v1::Catalog& source, const v1::Catalog& target);

  // Visits, and takes out, pairs that belong to the same table and have equal keys. A definition
  // without a key sits the round out.
  void Pair(absl::FunctionRef<Key(const v1::Definition&)> key_of, Visitor visit);

  // Takes out those that `is_dropped` holds for.
  void Drop(absl::FunctionRef<bool(Role, const v1::Definition&)> is_dropped);

  void ReportUnpaired(CatalogFindings& findings) const;

 private:
  std::array<std::vector<const v1::Definition*>, 2> unpaired_;
};

// Reports `subject` with what each side says of it.
void AddDifference(const v1::Definition& subject, v1::Change change, std::string_view source,
                   std::string_view target, CatalogFindings& findings);

// Such as "orders.total".
std::string FullNameOf(const v1::Definition& definition);

}  // namespace reckon
