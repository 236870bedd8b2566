#include "common/repair/applier.h"

#include <gtest/gtest.h>

#include <new>
#include <string>
#include <vector>

#include "common/repair/ordering.h"
#include "tests/repair/model_table.h"

namespace reckon::repair {
namespace {

enum class Step { kNone, kReadBack, kCheckSource, kLog };

// A target and a guard that accept any delete, but run out of memory in one step.
class ShortOfMemory final : public Writer, public CommitGuard {
 public:
  explicit ShortOfMemory(Step failing) : failing_(failing) {}

  const std::string& last_statement() const { return last_statement_; }

  const Dialect& dialect() const override { return dialect_; }
  std::string Identifier(std::string_view name) const override { return std::string(name); }
  std::string Literal(const Parameter& value) const override { return value.text; }
  std::vector<std::string> Opening(const TransactionNeeds& /*needs*/) const override {
    return {"BEGIN"};
  }
  absl::StatusOr<WritableTable> Describe(const TableName& /*table*/,
                                         const Schema& /*schema*/) override {
    return WritableTable();
  }
  absl::Status Run(std::span<const BoundSql> statements, std::vector<uint64_t>& rows) override {
    rows.assign(statements.size(), 1);
    last_statement_ = statements.back().sql;
    return absl::OkStatus();
  }
  absl::StatusOr<bool> Read(const RowRequest& /*request*/,
                            std::span<const std::string_view> /*keys*/,
                            const RowConsumer& /*consume*/) override {
    Take(Step::kReadBack);
    return true;
  }

  absl::StatusOr<std::vector<const RowWrite*>> FindOutdated(
      std::span<const RowWrite* const> /*writes*/, const std::stop_token& /*stop*/) override {
    Take(Step::kCheckSource);
    return std::vector<const RowWrite*>();
  }
  absl::Status BeforeCommit(std::span<const PendingWrite> /*rows*/) override {
    Take(Step::kLog);
    return absl::OkStatus();
  }

 private:
  void Take(Step step) const {
    if (step == failing_) throw std::bad_alloc();
  }

  Step failing_;
  Dialect dialect_;
  std::string last_statement_;
};

TEST(Applier, RollsBackATransactionThatRunsOutOfMemory) {
  const TargetTable table = TableOfNumbers("t", {"id", "v"});
  const EventSink ignore = [](const v1::ReconcileResponse&) { return absl::OkStatus(); };
  PagePool pool(1 << 20, {});
  for (const Step step : {Step::kNone, Step::kReadBack, Step::kCheckSource, Step::kLog}) {
    SCOPED_TRACE(static_cast<int>(step));
    Finding finding{.key = Encode({1})};
    finding.states[kTarget].copies = 1;
    const std::vector<RowWrite> writes = {
        {.table = &table, .finding = &finding, .before = Encode({1, 2}), .copies = 1}};
    ShortOfMemory target(step);
    const absl::Status applied =
        Applier(target, target, pool, ignore, {}).Apply(OrderWrites(writes));
    const bool fails = step != Step::kNone;
    EXPECT_EQ(!applied.ok() && ReasonOf(applied) == Reason::kLimitExceeded, fails) << applied;
    EXPECT_EQ(target.last_statement(), fails ? "ROLLBACK" : "COMMIT");
    EXPECT_EQ(finding.written, fails ? 0U : 1U);
  }
}

}  // namespace
}  // namespace reckon::repair
