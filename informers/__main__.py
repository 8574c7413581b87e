from informers._cli.main import main

raise SystemExit(main())
