import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/** The differences that differences.txt allows, each with its reason. */
final class Differences {
  private static final class Rule {
    String reason;
    String text;
    Pattern kinds;
    Pattern cases;
    int uses;
  }

  private final List<Rule> rules = new ArrayList<>();

  Differences(Path file) throws IOException {
    String reason = "";
    boolean reasonGoesOn = false;
    for (String line : Files.readAllLines(file)) {
      if (line.startsWith("  ")) {
        if (reason.isEmpty()) {
          throw new AssertionError("there is no reason for" + line);
        }
        String[] sides = line.strip().split(" +", 2);
        Rule rule = new Rule();
        rule.reason = reason;
        rule.text = line.strip();
        rule.kinds = Pattern.compile(sides[0]);
        rule.cases = Pattern.compile(sides[1]);
        rules.add(rule);
        reasonGoesOn = false;
      } else if (!line.startsWith("#")) {
        reason = reasonGoesOn && !line.isEmpty() ? reason + " " + line : line;
        reasonGoesOn = !line.isEmpty();
      }
    }
  }

  /** The reason why a difference is allowed, or null. */
  String reasonFor(String kind, String description) {
    for (Rule rule : rules) {
      if (rule.kinds.matcher(kind).matches() && rule.cases.matcher(description).lookingAt()) {
        rule.uses++;
        return rule.reason;
      }
    }
    return null;
  }

  List<String> unused() {
    return rules.stream()
        .filter(rule -> rule.uses == 0)
        .map(rule -> rule.text)
        .collect(Collectors.toList());
  }
}
