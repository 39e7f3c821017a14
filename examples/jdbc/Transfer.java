import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;

/**
 * Moves money between the rows of a sharded table. Only the PARTITION BY clause is particular to Shoal.
 *
 * <pre>java -cp "$(scripts/get-jdbc)" examples/jdbc/Transfer.java 'jdbc:mariadb://127.0.0.1:3307/shop?user=root'</pre>
 */
public class Transfer {
    public static void main(String[] args) throws SQLException {
        try (Connection db = DriverManager.getConnection(args[0]); Statement sql = db.createStatement()) {
            sql.execute("CREATE TABLE IF NOT EXISTS wallets (id INT PRIMARY KEY, balance DECIMAL(10,2)) PARTITION BY KEY(id)");
            try (PreparedStatement open = db.prepareStatement("INSERT IGNORE INTO wallets VALUES (?, 100)")) {
                for (int id = 1; id <= 8; id++) {
                    open.setInt(1, id);
                    open.addBatch();
                }
                open.executeBatch();
            }

            // The two rows may be on different nodes. Both change or neither does.
            db.setAutoCommit(false);
            try (PreparedStatement add = db.prepareStatement("UPDATE wallets SET balance = balance + ? WHERE id = ?")) {
                for (int[] change : new int[][] {{-30, 1}, {30, 2}}) {
                    add.setInt(1, change[0]);
                    add.setInt(2, change[1]);
                    add.executeUpdate();
                }
            }
            db.commit();

            try (ResultSet row = sql.executeQuery("SELECT MIN(balance), MAX(balance), SUM(balance) FROM wallets")) {
                row.next();
                System.out.printf("from %s to %s, %s in all%n", row.getBigDecimal(1), row.getBigDecimal(2), row.getBigDecimal(3));
            }
        }
    }
}
