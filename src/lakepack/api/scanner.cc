#include "lakepack/api/distributed.h"
#include "lakepack/api/planned_run.h"
#include "lakepack/format/text/values/ddl.h"

namespace lakepack {

struct Scanner::State {
  State(const ClientSettings& settings, const ScanRequest& request, const std::stop_token& stop, auto scope)
      : run(Resolve<Settings>(settings).Start()) {
    const auto stopping = StopWith(stop, run);
    scan.emplace(run, Resolve<ScanOptions>(request), std::move(scope));
  }

  Run run;
  std::optional<Scan> scan;
};

struct ScannerAccess {
  static Scanner Open(auto&&... arguments) {
    return Scanner(std::make_shared<Scanner::State>(std::forward<decltype(arguments)>(arguments)...));
  }
  static const Scan& ScanOf(const Scanner& scanner) { return scanner.state_->scan.value(); }
};

void Scanner::ExportSchema(ArrowSchema* out) const { columnar::Export(state_->scan->schema(), out); }

// Some consumers ask for a stream only to see its schema, and must not take the files that are open.
void Scanner::ExportStream(ArrowArrayStream* out) const {
  struct Source {
    std::shared_ptr<State> state;
    std::unique_ptr<RowStream> stream;

    columnar::Batch operator()() {
      state->run.stop().ThrowIfCancelled();
      if (!stream) stream = state->scan->Read();
      return stream->Next();
    }
  };
  columnar::Export(state_->scan->schema(), Source{state_}, out);
}

uint64_t Scanner::Count() const {
  uint64_t count = 0;
  for (const auto stream = state_->scan->Read(); const columnar::Batch batch = stream->Next();) {
    state_->run.stop().ThrowIfCancelled();
    count += columnar::CountOf(batch);
  }
  return count;
}

void Scanner::Cancel() const { state_->run.stop().Request(); }

RequestReport Scanner::requests() const { return ReportOf(state_->run.request_counts()); }

std::vector<std::string> Scanner::warnings() const { return state_->scan->warnings(); }

Scanner Client::Scan(const ScanRequest& request, const std::stop_token& stop) const {
  return ScannerAccess::Open(settings_, request, stop, Scan::Purpose::kRows);
}

Scanner ScanSchema(const ClientSettings& settings, const ScanRequest& request, const std::stop_token& stop) {
  return ScannerAccess::Open(settings, request, stop, Scan::Purpose::kSchemaOnly);
}

std::string TextColumnsOf(const Scanner& scanner) {
  return txt::ColumnList(ScannerAccess::ScanOf(scanner).text_schema().schema);
}

Scanner ScanOneTask(const ClientSettings& settings, const ScanRequest& request, const std::string& task,
                    const std::stop_token& stop) {
  return ScannerAccess::Open(settings, request, stop, ScanTask::Decode(task));
}

std::vector<std::string> PlanTasks(const ClientSettings& settings, const ScanRequest& request,
                                   std::vector<std::string>& warnings, const std::stop_token& stop) {
  Run run = Resolve<Settings>(settings).Start();
  const auto stopping = StopWith(stop, run);
  std::vector<std::string> tasks;
  for (const ScanTask& task : PlanScanTasks(run, Resolve<ScanOptions>(request), warnings))
    tasks.push_back(task.Encode());
  return tasks;
}

}  // namespace lakepack
