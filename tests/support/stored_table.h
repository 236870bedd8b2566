// A table's durable state in a temporary folder, fed from models.
#pragma once

#include "server/store/batch.h"
#include "server/store/table_state.h"
#include "tests/support/fake_side.h"
#include "tests/support/testing.h"

namespace reckon {

class StoredTable {
 public:
  // An id and its new value, or nothing to delete it.
  using Edits = std::vector<std::pair<int64_t, std::optional<std::string>>>;

  // With `token_mask`, many keys share a token.
  explicit StoredTable(Token token_mask = ~Token{0}, const FilterConfig& filters = {})
      : token_mask_(token_mask), storage_(filters) {
    Reopen();
  }

  void Reopen(const std::string& settings_id = "settings");
  EpochPtr Replace(const FakeRows& rows, const std::stop_token& stop = {});
  // Each batch takes the next watermark.
  EpochPtr Apply(const Edits& edits);

  // Whether the snapshot's index and every summary are those of these rows.
  testing::AssertionResult Holds(const Snapshot& snapshot, const FakeRows& rows) const;

  EntryChange ChangeFor(int64_t id, const std::optional<std::string>& value) const;
  TableState& state() { return *state_; }
  const std::shared_ptr<DatasetState>& dataset() const { return dataset_; }
  size_t volumes() const;

 private:
  v1::Mark NextMark();

  Token token_mask_;
  TemporaryFolder folder_;
  PagePool pool_{1 << 20, folder_.path()};
  Storage storage_;
  std::shared_ptr<DatasetState> dataset_;
  std::optional<TableState> state_;
  uint64_t watermark_ = 0;
};

}  // namespace reckon
