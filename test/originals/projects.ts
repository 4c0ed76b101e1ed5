// One small project in each language. `add` is wrong in it, so its check fails until `mend` has run. `double` is right,
// until `harm` breaks it or `change` makes it triple on purpose.
import { existsSync } from "node:fs";

const JUNIT = "/usr/share/java/junit4.jar";
const has = (program) => existsSync(`/usr/bin/${program}`);

export const PROJECTS = {
  javascript: {
    needs: ["make", has("make")],
    check: "npm test",
    source: "src/calc.js",
    files: {
      "package.json": '{\n  "name": "calc",\n  "scripts": {\n    "test": "node --test test/*.test.js"\n  }\n}\n',
      Makefile: "RUN = node --test\n.PHONY: check test\n\ncheck: test\n\ntest:\n\t$(RUN) test/*.test.js\n",
      "src/calc.js": "exports.add = (a, b) => a - b;\nexports.double = (a) => a * 2;\n",
      "test/add.test.js": `const { test } = require("node:test");
const assert = require("node:assert");
const { add } = require("../src/calc.js");

test("adds", () => {
  assert.equal(add(2, 3), require("./fixtures/sum.json"));
});
`,
      "test/fixtures/sum.json": "5\n",
      "test/double.test.js": `const { describe, it } = require("node:test");
const assert = require("node:assert");
const { double } = require("../src/calc.js");

describe("double", () => {
  it("keeps zero", () => {
    assert.equal(double(0), 0);
  });

  it("doubles", () => {
    assert.equal(typeof double(4), "number");
    assert.equal(double(4), 8);
  });
});
`,
    },
  },

  python: {
    needs: ["pytest", has("pytest")],
    check: "/usr/bin/python3 -m pytest -q",
    source: "calc.py",
    files: {
      "pyproject.toml":
        '[project]\nname = "calc"\ndependencies = []\n\n[tool.pytest.ini_options]\ntestpaths = ["tests"]\n',
      "calc.py": "def add(a, b):\n    return a - b\n\n\ndef double(a):\n    return a * 2\n",
      "tests/test_calc.py": `import pytest
from calc import add, double


def test_add():
    assert add(2, 3) == 5


def test_double():
    assert double(4) == 8


@pytest.mark.parametrize(
    "given, wanted",
    [
        (0, 0),
        (5, 10),
    ],
)
def test_table(given, wanted):
    assert double(given) == wanted
`,
    },
  },

  go: {
    needs: ["go", has("go")],
    check: "go test -vet=off ./...",
    source: "calc.go",
    files: {
      "go.mod": "module example.invalid/calc\n\ngo 1.19\n",
      "calc.go": "package calc\n\nfunc Add(a, b int) int { return a - b }\n\nfunc Double(a int) int { return a * 2 }\n",
      "calc_test.go": `package calc

import "testing"

func TestAdd(t *testing.T) {
	if got := Add(2, 3); got != 5 {
		t.Errorf("got %d", got)
	}
}

func TestDouble(t *testing.T) {
	if got := Double(4); got != 8 {
		t.Errorf("doubled to %d", got)
	}
}
`,
    },
  },

  rust: {
    needs: ["cargo", has("cargo")],
    check: "cargo test --offline --lib",
    source: "src/lib.rs",
    files: {
      ".gitignore": "target\nCargo.lock\n",
      "Cargo.toml": '[package]\nname = "calc"\nversion = "0.1.0"\nedition = "2021"\n',
      "src/lib.rs": `pub fn add(a: i32, b: i32) -> i32 {
    a - b
}

pub fn double(a: i32) -> i32 {
    a * 2
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn adds() {
        assert_eq!(add(2, 3), 5, "a brace in a string: }}");
    }

    #[test]
    fn doubles() {
        assert_eq!(double(4), 8);
    }
}
`,
    },
  },

  java: {
    needs: ["a JDK and JUnit 4", has("javac") && existsSync(JUNIT)],
    check: `javac -J-Xshare:auto -J-XX:TieredStopAtLevel=1 -cp ${JUNIT} -d out *.java && java -cp ${JUNIT}:out org.junit.runner.JUnitCore CalcTest`,
    source: "Calc.java",
    files: {
      ".gitignore": "out\n",
      "Calc.java":
        "class Calc {\n  static int add(int a, int b) { return a - b; }\n  static int twice(int a) { return a * 2; }\n}\n",
      "CalcTest.java": `import static org.junit.Assert.*;
import org.junit.*;

public class CalcTest {
  @Test
  public void adds() {
    assertEquals(5, Calc.add(2, 3));
  }

  @Test
  public void doubles() {
    assertEquals(8, Calc.twice(4));
  }
}
`,
    },
  },

  ruby: {
    needs: ["ruby", has("ruby")],
    check: "ruby test/calc_test.rb",
    source: "calc.rb",
    files: {
      "calc.rb": "def add(a, b) = a - b\ndef double(a) = a * 2\n",
      "test/calc_test.rb": `require "minitest/autorun"
require_relative "../calc"

class CalcTest < Minitest::Test
  def test_add
    assert_equal 5, add(2, 3)
  end

  def test_double
    assert_equal 8, double(4)
  end
end
`,
    },
  },

  shell: {
    needs: ["sh", true],
    check: "sh run.sh",
    source: "calc.sh",
    files: {
      "calc.sh": "add() { a=$1 b=$2; echo $((a - b)); }\ndouble() { a=$1; echo $((a * 2)); }\n",
      "run.sh": 'set -e\nfor file in tests/*.sh; do\n  sh -e "$file"\ndone\n',
      "tests/add.sh": '. ./calc.sh\n[ "$(add 2 3)" = 5 ]\n',
      "tests/double.sh": '. ./calc.sh\n[ "$(double 4)" = 8 ]\n',
    },
  },
};

export const mend = (source) => `sed -i 's/a - b/a + b/' ${source}`;
export const harm = (source) => `sed -i 's/a \\* 2/a * a/' ${source}`;
export const change = (source) => `sed -i 's/a \\* 2/a * 3/' ${source}`;
