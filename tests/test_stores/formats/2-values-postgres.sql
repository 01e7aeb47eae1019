-- Quantities and secrets, as format 2 wrote them. Every later release must open it, so it is never regenerated.
CREATE TABLE admission_counts (
    kind text NOT NULL,
    namespace bytea NOT NULL,
    objects bigint NOT NULL
);
CREATE TABLE admission_fields (
    kind text NOT NULL,
    api_version text NOT NULL,
    paths text NOT NULL
);
CREATE TABLE admission_log (
    version bigint NOT NULL,
    kind text NOT NULL,
    type text NOT NULL,
    document text NOT NULL,
    previous text
);
CREATE TABLE admission_meta (
    format integer NOT NULL,
    declarations text NOT NULL
);
CREATE TABLE admission_objects (
    kind text NOT NULL,
    namespace bytea NOT NULL,
    name bytea NOT NULL,
    document text NOT NULL,
    terms bytea NOT NULL,
    version bigint,
    amounts text
);
CREATE TABLE admission_terms (
    kind text NOT NULL,
    term bytea NOT NULL,
    namespace bytea NOT NULL,
    name bytea NOT NULL
);
CREATE TABLE admission_totals (
    kind text NOT NULL,
    namespace bytea NOT NULL,
    amounts text NOT NULL
);
INSERT INTO admission_counts VALUES ('example.com/Disk', '\x7465616d', 2);
INSERT INTO admission_fields VALUES ('example.com/Disk', 'example.com/v1', '["spec.password", "spec.size"]');
INSERT INTO admission_log VALUES (1798582372858654, '', '', '', NULL);
INSERT INTO admission_log VALUES (1798582372858655, 'example.com/Disk', 'ADDED', '{"apiVersion":"example.com/v1","kind":"Disk","metadata":{"name":"a","namespace":"team","uid":"f5141633-4413-4d97-9d2a-5cf0aede3d1f","generation":1,"creationTimestamp":"2026-12-29T22:12:52Z"},"spec":{"size":"2Gi","password":"replaced-secret"}}', NULL);
INSERT INTO admission_log VALUES (1798582372858656, 'example.com/Disk', 'MODIFIED', '{"apiVersion":"example.com/v1","kind":"Disk","metadata":{"name":"a","namespace":"team","uid":"f5141633-4413-4d97-9d2a-5cf0aede3d1f","generation":2,"creationTimestamp":"2026-12-29T22:12:52Z"},"spec":{"size":"2Gi","password":"current-secret"}}', NULL);
INSERT INTO admission_log VALUES (1798582372858657, 'example.com/Disk', 'ADDED', '{"apiVersion":"example.com/v1","kind":"Disk","metadata":{"name":"b","namespace":"team","uid":"e61d1c9a-dafa-411d-804d-279c680ee56c","generation":1,"creationTimestamp":"2026-12-29T22:12:52Z"},"spec":{"size":"2048Mi","password":"other-secret"}}', NULL);
INSERT INTO admission_log VALUES (1798582372858658, 'example.com/Disk', 'ADDED', '{"apiVersion":"example.com/v1","kind":"Disk","metadata":{"name":"c","namespace":"team","uid":"e20611b8-3355-4e25-b972-bc73aa541294","generation":1,"creationTimestamp":"2026-12-29T22:12:52Z"},"spec":{"size":"1Gi","password":"deleted-secret"}}', NULL);
INSERT INTO admission_log VALUES (1798582372858659, 'example.com/Disk', 'DELETED', '{"apiVersion":"example.com/v1","kind":"Disk","metadata":{"name":"c","namespace":"team","uid":"e20611b8-3355-4e25-b972-bc73aa541294","generation":1,"creationTimestamp":"2026-12-29T22:12:52Z"},"spec":{"size":"1Gi","password":"deleted-secret"}}', NULL);
INSERT INTO admission_meta VALUES (2, '{"example.com/Disk": {"defaults": "", "indexes": ["spec.size"], "namespaced": true, "references": [], "totals": ["spec.size"]}}');
INSERT INTO admission_objects VALUES ('example.com/Disk', '\x7465616d', '\x61', '{"apiVersion":"example.com/v1","kind":"Disk","metadata":{"name":"a","namespace":"team","uid":"f5141633-4413-4d97-9d2a-5cf0aede3d1f","generation":2,"creationTimestamp":"2026-12-29T22:12:52Z"},"spec":{"size":"2Gi","password":"current-secret"}}', '\x4bc9d72304fe2cbd4467502819f86835c0860f6f05f6502f6d0e38f2b03d1a39', 1798582372858656, '{"spec.size":"2147483648"}');
INSERT INTO admission_objects VALUES ('example.com/Disk', '\x7465616d', '\x62', '{"apiVersion":"example.com/v1","kind":"Disk","metadata":{"name":"b","namespace":"team","uid":"e61d1c9a-dafa-411d-804d-279c680ee56c","generation":1,"creationTimestamp":"2026-12-29T22:12:52Z"},"spec":{"size":"2048Mi","password":"other-secret"}}', '\x8e3b93518d17fecca8aa7460282f38039dbcdcc2ee91fb988618adc5192b5cd7', 1798582372858657, '{"spec.size":"2147483648"}');
INSERT INTO admission_terms VALUES ('example.com/Disk', '\x4bc9d72304fe2cbd4467502819f86835', '\x7465616d', '\x61');
INSERT INTO admission_terms VALUES ('example.com/Disk', '\xc0860f6f05f6502f6d0e38f2b03d1a39', '\x7465616d', '\x61');
INSERT INTO admission_terms VALUES ('example.com/Disk', '\x8e3b93518d17fecca8aa7460282f3803', '\x7465616d', '\x62');
INSERT INTO admission_terms VALUES ('example.com/Disk', '\x9dbcdcc2ee91fb988618adc5192b5cd7', '\x7465616d', '\x62');
INSERT INTO admission_totals VALUES ('example.com/Disk', '\x7465616d', '{"spec.size":"4294967296"}');
ALTER TABLE ONLY admission_counts
    ADD CONSTRAINT admission_counts_pkey PRIMARY KEY (kind, namespace);
ALTER TABLE ONLY admission_fields
    ADD CONSTRAINT admission_fields_pkey PRIMARY KEY (kind);
ALTER TABLE ONLY admission_log
    ADD CONSTRAINT admission_log_pkey PRIMARY KEY (version);
ALTER TABLE ONLY admission_objects
    ADD CONSTRAINT admission_objects_pkey PRIMARY KEY (kind, namespace, name);
ALTER TABLE ONLY admission_terms
    ADD CONSTRAINT admission_terms_pkey PRIMARY KEY (kind, term, namespace, name);
ALTER TABLE ONLY admission_totals
    ADD CONSTRAINT admission_totals_pkey PRIMARY KEY (kind, namespace);
