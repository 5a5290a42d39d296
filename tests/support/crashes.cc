#include "tests/support/crashes.h"

namespace lakepack::test {

Interceptor FaultAt(int at, Fault fault, int& sent) {
  return [at, fault, &sent](Operation /*operation*/, const std::function<void()>& send) {
    const int number = sent++;
    if ((number > at && fault != Fault::kLoseReply) || (number == at && fault == Fault::kDieBefore))
      throw Error(ErrorKind::kFailed, "dead");
    send();
    if (number == at)
      throw Error(fault == Fault::kLoseReply ? ErrorKind::kRetry : ErrorKind::kFailed, "dead");
  };
}

bool RunWithFault(Lake& lake, int at, Fault fault, const std::function<void(Run&)>& work,
                  RunSettings settings) {
  int sent = 0;
  const auto watched = Intercept(lake.store(), [&](Operation operation, const std::function<void()>& send) {
    send();
    if (operation == Operation::kDelete) {
      EXPECT_TRUE(lake.NoRowIsMissing());
    }
  });
  const auto run = lake.Start(Intercept(watched, FaultAt(at, fault, sent)), std::move(settings));
  try {
    work(*run);
  } catch (const Error& error) {
    EXPECT_TRUE(std::string_view(error.what()).contains("dead")) << error.what();
  }
  return sent > at;
}

}  // namespace lakepack::test
