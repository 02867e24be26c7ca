"""The same small program in each language: a limit of 30, a function, and another beside it."""

SAMPLES = {
    "pay.py": """REFUND_WINDOW = 30


class Till:
    @logged
    def issueRefund(self, total):
        return total - fee

    def printLabel(self):
        return address
""",
    "pay.js": """export const REFUND_WINDOW = 30;
export const issueRefund = (total) => { return total - fee; };
exports.printLabel = function () { return address; };
""",
    "pay.ts": """const REFUND_WINDOW: number = 30;
export class Till<T> {
  async issueRefund(total: number): Promise<number> { return total - fee; }
  printLabel() { return address; }
}
""",
    "pay.tsx": """const REFUND_WINDOW = 30;
export function Till() {
  const issueRefund = useCallback((total) => { return total - fee; }, []);
  function printLabel() { return address; }
  return <b>Pay</b>;
}
""",
    "pay.go": """package pay
const REFUND_WINDOW = 30
func (t *Till) issueRefund(total int) int { return total - fee }
func printLabel() string { return address }
""",
    "pay.rs": """pub const REFUND_WINDOW: u32 = 30;
impl<T> Till<T> {
    pub fn issueRefund(&self, total: u32) -> u32 { return total - fee; }
    fn printLabel(&self) -> String { return address; }
}
""",
    "Pay.java": """class Till {
  static final int REFUND_WINDOW = 30;
  int issueRefund(int total) { return total - fee; }
  String printLabel() { return address; }
}
""",
    "Pay.kt": """const val REFUND_WINDOW = 30
class Till {
  fun issueRefund(total: Int): Int { return total - fee }
  fun printLabel(): String { return address }
}
""",
    "pay.c": """#define REFUND_WINDOW 30
static int *issueRefund(int total) { return total - fee; }
char *printLabel(void) { return address; }
""",
    "pay.cpp": """namespace shop {
constexpr int REFUND_WINDOW = 30;
const int &Till::issueRefund(int total) { return total - fee; }
template <class T> T printLabel() { return address; }
}
""",
    "Pay.cs": """namespace Shop;
public class Till {
  private const int REFUND_WINDOW = 30;
  public int issueRefund(int total) { return total - fee; }
  public string printLabel() => address;
}
""",
    "pay.rb": """class Till
  REFUND_WINDOW = 30
  def self.issueRefund(total)
    return total - fee
  end
  def printLabel
    address
  end
end
""",
    "pay.php": """<?php
define('REFUND_WINDOW', 30);
class Till {
  public function issueRefund($total) { return $total - fee; }
  function printLabel() { return address; }
}
""",
    "pay.sql": """CREATE TABLE shop.till (id INT, refund_window INT DEFAULT 30);
CREATE VIEW issueRefund AS SELECT total - fee FROM till;
CREATE VIEW printLabel AS SELECT address FROM till;
""",
    "pay.json": """{"till": {
  "REFUND_WINDOW": 30,
  "issueRefund": ["total", "fee"],
  "printLabel": "address"
}}
""",
    "pay.yaml": """till:
  REFUND_WINDOW: 30
  issueRefund: [total, fee]
  printLabel: address
""",
    "pay.toml": """[shop.till]
REFUND_WINDOW = 30
issueRefund = ["total", "fee"]
printLabel = "address"
""",
}
