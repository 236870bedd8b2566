#pragma once

#include <absl/functional/function_ref.h>

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "common/sketch/prefix.h"
#include "server/store/records.h"
#include "server/store/volume.h"

namespace reckon {

// A volume's records as they were when this was made. A failed read counts as damage. Thread-safe.
class View {
 public:
  using BodiesVisitor = absl::FunctionRef<absl::Status(Token, std::string_view bodies)>;

  // No write to the volume may be under way.
  explicit View(std::shared_ptr<Volume> volume)
      : volume_(std::move(volume)), moment_(volume_->present()) {}

  // Empty if there is no such record.
  absl::StatusOr<std::string> Get(const RecordKey& key) const;

  // Visits each of these ascending tokens, with nothing for one that has no entries.
  absl::Status LookUp(std::span<const Token> tokens, BodiesVisitor visit) const;

  // Visits the tokens of the range that have entries, in order.
  absl::Status Scan(TokenRange range, BodiesVisitor visit) const;

  const std::shared_ptr<Volume>& volume() const { return volume_; }

 private:
  std::shared_ptr<Volume> volume_;
  std::shared_ptr<const Volume::Moment> moment_;
};

}  // namespace reckon
