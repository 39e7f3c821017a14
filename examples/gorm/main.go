// Gorm keeps a few orders in a sharded table through GORM. Only the PARTITION BY clause is particular to Shoal.
//
//	go run ./examples/gorm 'root@tcp(127.0.0.1:3307)/shop'
package main

import (
	"fmt"
	"log"
	"os"

	"gorm.io/driver/mysql"
	"gorm.io/gorm"
	"gorm.io/gorm/logger"
)

// Purchase is a row of the table purchases.
type Purchase struct {
	ID    uint
	Buyer string `gorm:"size:40;index"`
	Cents int
}

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: gorm user:password@tcp(host:port)/database")
	}
	if err := run(os.Args[1]); err != nil {
		log.Fatal(err)
	}
}

func run(dsn string) error {
	db, err := gorm.Open(mysql.Open(dsn), &gorm.Config{Logger: logger.Discard})
	if err != nil {
		return err
	}
	if err := db.Set("gorm:table_options", " PARTITION BY KEY(id)").AutoMigrate(&Purchase{}); err != nil {
		return err
	}
	purchases := []Purchase{{Buyer: "Ada", Cents: 1200}, {Buyer: "Bo", Cents: 300}, {Buyer: "Ada", Cents: 800}}
	// The rows land on several nodes, and are committed on all or on none.
	err = db.Transaction(func(tx *gorm.DB) error {
		if err := tx.Create(&purchases).Error; err != nil {
			return err
		}
		return tx.Model(&purchases[1]).Update("cents", gorm.Expr("cents + ?", 50)).Error
	})
	if err != nil {
		return err
	}
	var totals []Purchase
	if err := db.Select("buyer, SUM(cents) AS cents").Group("buyer").Order("buyer").Find(&totals).Error; err != nil {
		return err
	}
	for _, total := range totals {
		fmt.Println(total.Buyer, "spent", total.Cents)
	}
	return nil
}
